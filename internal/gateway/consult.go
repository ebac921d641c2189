package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

const (
	// askedAtMost is the number of agents that hear of one write, unless some fail to answer.
	askedAtMost = 3
	// triedAtMost ends the search for an agent that can tell whom a write concerns.
	triedAtMost = 12
)

// consultation asks a few of a workspace's agents about one write. It begins with some agents that may have nothing to do with the
// write, and follows their referrals. It does not wait for an agent that the write does not concern.
type consultation[Answer any] struct {
	// agents are in the order in which to try them.
	agents []route
	// first is how many are asked at once. If none has made a referral after a pause, one more is asked.
	first int
	pause time.Duration
	ask   func(context.Context, route) (Answer, tunnel.Referral, error)
}

// aboutWrite returns a consultation that begins with the likely agents. It asks two at once, so that one that hangs costs no time.
// Where there are only a few, each has its say.
func aboutWrite[Answer any](agents []route, likely []string, ask func(context.Context, route) (Answer, tunnel.Referral, error)) consultation[Answer] {
	c := consultation[Answer]{agents: preferring(agents, likely), first: askedAtMost - 1, pause: 500 * time.Millisecond, ask: ask}
	if len(agents) <= askedAtMost {
		c.first = askedAtMost
	}
	return c
}

func preferring(agents []route, likely []string) []route {
	isLikely := func(r route) bool { return slices.Contains(likely, r.target) }
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(agents), func(r route) bool { return !isLikely(r) }), slices.DeleteFunc(slices.Clone(agents), isLikely),
	)
}

// likelyClusters goes by an object's own marks. The label of its Namespace is known only to the agents.
func likelyClusters(o metav1.Object) []string {
	if named := placement.LabelIn(o).Placed().Names(); len(named) > 0 {
		return named
	}
	return api.Holders(o.GetFinalizers())
}

// progress is how far the question to one agent has come.
type progress int

const (
	unasked progress = iota
	asked
	answered
	failed
)

// run returns the answers that have come, in the order of the agents.
func (c consultation[Answer]) run(ctx context.Context) []Answer {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type reply struct {
		agent    int
		answer   Answer
		referral tunnel.Referral
		err      error
	}
	replies, answers, states := make(chan reply, len(c.agents)), map[int]Answer{}, make([]progress, len(c.agents))
	start := func(i int) {
		states[i] = asked
		go func() {
			answer, referral, err := c.ask(ctx, c.agents[i])
			replies <- reply{i, answer, referral, err}
		}()
	}
	for i := range min(c.first, len(c.agents)) {
		start(i)
	}
	var referral tunnel.Referral
	for paused := false; ctx.Err() == nil; {
		next, done := c.next(states, referral, paused)
		if done {
			break
		} else if paused = false; next >= 0 {
			start(next)
			continue
		}
		select {
		case r := <-replies:
			if states[r.agent] = failed; r.err == nil {
				states[r.agent], answers[r.agent], referral.Clusters = answered, r.answer, cmp.Or(r.referral.Clusters, referral.Clusters)
			}
		case <-time.After(c.pause):
			paused = true
		case <-ctx.Done():
		}
	}
	var ordered []Answer
	for _, i := range slices.Sorted(maps.Keys(answers)) {
		ordered = append(ordered, answers[i])
	}
	return ordered
}

// next returns the agent to ask now, or -1 to wait, or that the consultation is done.
func (c consultation[Answer]) next(states []progress, referral tunnel.Referral, paused bool) (agent int, done bool) {
	if referral.Clusters == nil {
		waiting, agent := slices.Contains(states, asked), slices.Index(states, unasked)
		if agent >= triedAtMost || waiting && !paused {
			agent = -1
		}
		return agent, agent < 0 && !waiting
	}
	var concerned []int
	for _, cluster := range *referral.Clusters {
		if i := slices.IndexFunc(c.agents, func(r route) bool { return r.target == cluster }); i >= 0 {
			concerned = append(concerned, i)
		}
	}
	firstThat := func(state progress) int {
		return slices.IndexFunc(concerned, func(i int) bool { return states[i] == state })
	}
	switch {
	case firstThat(asked) >= 0:
		return -1, false
	case firstThat(answered) >= 0 || firstThat(unasked) < 0:
		return -1, true
	}
	return concerned[firstThat(unasked)], false
}
