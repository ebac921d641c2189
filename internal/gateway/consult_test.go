package gateway

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

func TestFewAgentsAreAskedAboutAWrite(t *testing.T) {
	// Agents are letters. One that fails does not know the hook, and a blind one cannot tell whom the write concerns.
	for name, c := range map[string]struct {
		agents, likely, concerned, hung, failing, blind string
		asked, answered                                 string
		took                                            time.Duration
	}{
		"no agent":                     {},
		"a few, which all get it":      {agents: "abc", concerned: "abc", asked: "abc", answered: "abc"},
		"one of many":                  {agents: "abcdefg", concerned: "f", asked: "abf", answered: "f"},
		"the object names it":          {agents: "abcdefg", likely: "f", concerned: "f", asked: "af", answered: "f"},
		"all of many":                  {agents: "abcdefg", concerned: "abcdefg", asked: "ab", answered: "ab"},
		"nobody gets it":               {agents: "abcdefg", hung: "a", asked: "ab"},
		"a stranger hangs":             {agents: "abcdefg", concerned: "f", hung: "a", asked: "abf", answered: "f"},
		"two strangers hang":           {agents: "abcdefg", concerned: "c", hung: "ab", asked: "abc", answered: "c", took: 500 * time.Millisecond},
		"one that gets it hangs":       {agents: "abc", concerned: "ab", hung: "a", asked: "abc", answered: "b", took: time.Minute},
		"the first that gets it fails": {agents: "abcdefg", concerned: "zef", failing: "e", asked: "abef", answered: "f"},
		"earlier releases":             {agents: "abcd", concerned: "d", blind: "abcd", asked: "abcd", answered: "d"},
		"nobody can tell":              {agents: "abcdefghijklmnop", failing: "abcdefghijklmnop", asked: "abcdefghijkl"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var agents []route
			for _, letter := range strings.Split(c.agents, "") {
				agents = append(agents, route{target: letter})
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			asked, began := make(chan string, len(agents)), time.Now()
			answers := aboutWrite(agents, strings.Split(c.likely, ""), func(ctx context.Context, agent route) (verdict string, referral tunnel.Referral, _ error) {
				if asked <- agent.target; strings.Contains(c.hung, agent.target) {
					<-ctx.Done()
				}
				if ctx.Err() != nil || strings.Contains(c.failing, agent.target) {
					return "", referral, errors.New("no answer")
				}
				if strings.Contains(c.concerned, agent.target) {
					verdict = agent.target
				}
				if !strings.Contains(c.blind, agent.target) {
					referral = tunnel.ReferTo(strings.Split(c.concerned, "")...)
				}
				return verdict, referral, nil
			}).run(ctx)
			took := time.Since(began)
			synctest.Wait()
			var all []string
			for range len(asked) {
				all = append(all, <-asked)
			}
			slices.Sort(all)
			if strings.Join(all, "") != c.asked || strings.Join(answers, "") != c.answered || took != c.took {
				t.Errorf("%s: %v were asked, and %v answered in %s", name, all, answers, took)
			}
		})
	}
}
