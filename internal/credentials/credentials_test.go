package credentials

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/kube/notice"
)

func token(issued time.Time, life time.Duration, accountUID, anchorUID string) string {
	claims := fmt.Sprintf(`{"iat":%d,"exp":%d,"kubernetes.io":{"serviceaccount":{"uid":%q},"secret":{"uid":%q}}}`,
		issued.Unix(), issued.Add(life).Unix(), accountUID, anchorUID)
	return "header." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".signature"
}

func secretWith(token string) corev1.Secret {
	return corev1.Secret{Data: map[string][]byte{KubeconfigKey: fmt.Appendf(nil,
		`{current-context: c, contexts: [{name: c, context: {user: u}}], users: [{name: u, user: {token: %q}}]}`, token)}}
}

func TestRenewedTokenIsUsedOnlyIfNewerAndOfTheSameHolder(t *testing.T) {
	now := time.Now()
	applied, later := token(now, Lifetime, "account", "anchor"), now.Add(time.Hour)
	for name, c := range map[string]struct {
		renewed string
		used    bool
	}{
		"newer":           {token(later, Lifetime, "account", "anchor"), true},
		"older":           {token(now.Add(-time.Hour), Lifetime, "account", "anchor"), false},
		"another account": {token(later, Lifetime, "other", "anchor"), false},
		"another binding": {token(later, Lifetime, "account", "other"), false},
		"malformed":       {"nonsense", false},
	} {
		want := applied
		if c.used {
			want = c.renewed
		}
		if got := tokenOf(newCredential(secretWith(applied), c.renewed).kubeconfig); got != want {
			t.Errorf("%s: the token is %s, want %s", name, got, want)
		}
	}
}

func TestSchedule(t *testing.T) {
	const day = 24 * time.Hour
	for name, c := range map[string]struct {
		life, watched time.Duration
		anchor        string
		failures      int
		attempts      []time.Duration
	}{
		"daily":                   {life: Lifetime, watched: 2 * day, anchor: "a", attempts: []time.Duration{day, 2 * day}},
		"at half of a short life": {life: 10 * time.Minute, watched: 9 * time.Minute, anchor: "a", attempts: []time.Duration{5 * time.Minute}},
		"never without a binding": {life: Lifetime, watched: 2 * day},
		"again after a failure, which is logged once": {
			life: Lifetime, watched: day + time.Hour, anchor: "a", failures: 2,
			attempts: []time.Duration{day, day + interval, day + 2*interval},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start, logged, renewed := time.Now(), 0, ""
				var attempts []time.Duration
				ctx, cancel := context.WithTimeout(t.Context(), c.watched+time.Second)
				defer cancel()
				schedule{
					now: time.Now, notices: notice.New(funcr.New(func(_, _ string) { logged++ }, funcr.Options{})),
					list: func() []credential {
						return []credential{newCredential(secretWith(token(start, c.life, "account", c.anchor)), renewed)}
					},
					renew: func(context.Context, credential) error {
						if attempts = append(attempts, time.Since(start)); len(attempts) <= c.failures {
							return errors.New("refused")
						}
						renewed = token(time.Now(), c.life, "account", c.anchor)
						return nil
					},
				}.run(ctx)
				if want := min(c.failures, 1); !slices.Equal(attempts, c.attempts) || logged != want {
					t.Errorf("attempts at %v and %d errors logged, want %v and %d", attempts, logged, c.attempts, want)
				}
			})
		})
	}
}

func TestFolderRemovesOnlyItsOwnFiles(t *testing.T) {
	f := folder(t.TempDir())
	err := errors.Join(
		os.WriteFile(f.path("theirs"), []byte("kept"), 0o600),
		f.fill([]credential{{file: "ours"}}),
		f.fill(nil),
	)
	if left, _ := os.ReadDir(string(f)); err != nil || len(left) != 1 || left[0].Name() != "theirs" {
		t.Errorf("the folder has %v and the error is %v, want only theirs", left, err)
	}
}

func TestHomesTokenReplacesOnlyOneThatIsNotKeptFresh(t *testing.T) {
	now := time.Now()
	offered := token(now, Lifetime, "account", "anchor")
	for name, c := range map[string]struct {
		current string
		want    bool
	}{
		"one that the agent renews": {token(now.Add(-time.Hour), Lifetime, "account", "anchor"), false},
		"one that is overdue":       {token(now.Add(-Lifetime), Lifetime, "account", "anchor"), true},
		"another account's":         {token(now.Add(time.Hour), Lifetime, "old", "anchor"), true},
		"a malformed one":           {"nonsense", true},
	} {
		if got := Supersedes(offered, secretWith(c.current).Data[KubeconfigKey], now); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	if Supersedes("nonsense", secretWith(offered).Data[KubeconfigKey], now) {
		t.Error("a malformed token replaces a good one")
	}
}
