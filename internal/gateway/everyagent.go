package gateway

import (
	"context"
	"sync"
	"time"
)

// headStart is how long the first agent has to itself, before a question goes to all.
const headStart = 50 * time.Millisecond

// anyAgent reports whether some agent says yes. The first usually does, and spares a large fleet the question.
func anyAgent[Agent any](ctx context.Context, agents []Agent, says func(context.Context, Agent) bool) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers, firstSaidNo := make(chan bool, len(agents)), make(chan struct{})
	for i, agent := range agents {
		go func() {
			if i > 0 {
				select {
				case <-firstSaidNo:
				case <-time.After(headStart):
				case <-ctx.Done():
				}
			}
			yes := ctx.Err() == nil && says(ctx, agent)
			if answers <- yes; i == 0 && !yes {
				close(firstSaidNo)
			}
		}()
	}
	for range agents {
		if <-answers {
			return true
		}
	}
	return false
}

// everyAgent asks all at once, and returns their answers and failures in their order.
func everyAgent[Agent, Answer any](agents []Agent, ask func(Agent) (Answer, error)) ([]Answer, []error) {
	answers, failures := make([]Answer, len(agents)), make([]error, len(agents))
	var asking sync.WaitGroup
	for i, agent := range agents {
		asking.Go(func() { answers[i], failures[i] = ask(agent) })
	}
	asking.Wait()
	return answers, failures
}
