package model

import (
	"math/rand/v2"
	"time"

	"github.com/kcp-syncer/syncer/test/lab"
)

// This file kills the servers, and starts them again with their data.

// restartingRound spreads restarts of some servers over a round. The operations wait for each, and the agents do not.
func (w *world) restartingRound(victims ...*server) func(script) {
	return func(s script) {
		parts := len(victims) + 1
		s.operations, s.kills = (s.operations+parts-1)/parts, (s.kills+parts-1)/parts
		for _, victim := range victims {
			w.play(s)
			w.restart(victim)
		}
		w.play(s)
	}
}

// restart takes the server's etcd down with it, half of the time.
func (w *world) restart(s *server) {
	processes := []*lab.Process{s.process}
	if rand.New(rand.NewPCG(w.seed, uint64(w.tally.steps))).IntN(2) == 0 {
		processes = []*lab.Process{s.etcd, s.process}
	}
	w.tally.restarts++
	w.note("fault: restart %v of %s", processes, s)
	w.outage(s, s.process.Stop, func() {
		for _, p := range processes {
			p.Stop()
			must(w.t, p.Start())
		}
	})
}

// outage holds back the judge's reads of a server from when that stops until it serves all kinds again. Its watches start
// over as soon as they can.
func (w *world) outage(s *server, stop, start func()) {
	s.available.Lock()
	defer s.available.Unlock()
	w.ledger.with(func() { w.ledger.outage = outage{began: time.Now(), ofKCP: s == w.up} })
	s.interrupt(stop)
	start()
	must(w.t, s.process.Await(s.serves))
	w.ledger.with(w.ledger.endOutage)
}

// outage is the latest time for which a server was away. The zero outage is none.
type outage struct {
	began, ended time.Time
	ofKCP        bool
}

// within reports whether it has lasted until less than some time before then.
func (o outage) within(d time.Duration, then time.Time) bool {
	return !o.began.IsZero() && (o.ended.IsZero() || then.Sub(o.ended) < d)
}

// endOutage gives the agents their time anew to hear that a drain is over.
func (l *ledger) endOutage() {
	l.outage.ended = time.Now()
	for target, until := range l.drained {
		if !until.IsZero() && l.outage.began.Sub(until) < staleness {
			l.drained[target] = l.outage.ended
		}
	}
}
