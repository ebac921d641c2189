package identity

import (
	"encoding/base64"
	"strconv"
	"strings"
	"testing"
	"time"
)

func token(payload, signature string) string {
	return "header." + base64.RawURLEncoding.EncodeToString([]byte(payload)) + "." + signature
}

func TestRenewalLeavesHalfTheLifetime(t *testing.T) {
	times := map[time.Time]bool{}
	for i := range 200 {
		claims, err := Parse(token(`{"iat":1000,"exp":2000}`, strconv.Itoa(i)))
		if due := claims.Due(); err != nil || due.Before(time.Unix(1400, 0)) || due.After(time.Unix(1500, 0)) {
			t.Fatalf("due at %d, error %v", due.Unix(), err)
		}
		times[claims.Due()] = true
	}
	if len(times) < 150 {
		t.Errorf("200 tokens are due at only %d times", len(times))
	}
}

func TestParseRefusesWithoutQuoting(t *testing.T) {
	for _, bad := range []string{"hunter2", "a.hunter2.c", token(`hunter2`, "s"), token(`{"sub":"hunter2"}`, "s")} {
		if _, err := Parse(bad); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}
