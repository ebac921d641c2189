package register

import (
	"testing"

	"github.com/kcp-syncer/syncer/internal/cli/installed"
)

func TestWhoSharesTheNameServer(t *testing.T) {
	const ready, starting, absent = installed.SharedDNSReady, installed.SharedDNSStarting, installed.SharedDNSAbsent
	for name, c := range map[string]struct {
		facts           dnsFacts
		shares, refused bool
	}{
		"a new installation":        {facts: dnsFacts{installs: true}, shares: true},
		"one more workspace":        {facts: dnsFacts{server: starting}, shares: true},
		"one more, of an old agent": {facts: dnsFacts{server: absent}},
		"one more, blindly":         {facts: dnsFacts{}},
		"an upgrade":                {facts: dnsFacts{installs: true, hasOwn: true, server: ready}},
		"a confined workspace":      {facts: dnsFacts{installs: true, confined: true}},
		"a confined one, asked":     {facts: dnsFacts{installs: true, confined: true, asked: true}, shares: true},
		"a move":                    {facts: dnsFacts{asked: true, hasOwn: true, server: ready}, shares: true},
		"a move that is too early":  {facts: dnsFacts{asked: true, hasOwn: true, installs: true, server: starting}, refused: true},
		"asked of an old agent":     {facts: dnsFacts{asked: true, server: absent}, refused: true},
	} {
		if shares, err := c.facts.shares(); shares != c.shares || (err != nil) != c.refused {
			t.Errorf("%s: it shares: %t (%v)", name, shares, err)
		}
	}
}
