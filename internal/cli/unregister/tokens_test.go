package unregister

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestFateOfTokens(t *testing.T) {
	now := time.Date(2030, 1, 1, 10, 0, 30, 0, time.UTC)
	for want, got := range map[string]string{
		"are revoked": fateOfTokens(true, nil, time.Hour, now),
		"does not revoke tokens, so the Pods' tokens work until they end, by 2030-01-01 12:01 UTC": fateOfTokens(false, nil, 2*time.Hour, now),
		"until they end, within the agent's --token-lifetime, which is 24h by default":             fateOfTokens(false, nil, 0, now),
		"is not known (denied), so the Pods' tokens may work until they end":                       fateOfTokens(false, errors.New("denied"), 0, now),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}
