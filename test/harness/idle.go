package harness

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
)

// agents are all that a test has started.
type agents struct {
	mu  sync.Mutex
	all []*Agent
}

func (a *agents) add(agent *Agent) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.all = append(a.all, agent)
}

func (a *agents) of(e *Env) []*Agent {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.all), func(agent *Agent) bool { return agent.env.Target != e.Target })
}

// AwaitIdle waits until the test's running agents of this target have no work that is queued, under way or to go on
// within seconds. The retries of what keeps failing do not count.
func (e *Env) AwaitIdle() {
	e.t.Helper()
	for _, agent := range e.agents.of(e) {
		// An agent has several queues, and a scrape can miss work on its way from one to another.
		const scrapes = 3
		Eventually(e.t, "the agent is idle", func() (err error) {
			for i := 0; i < scrapes && err == nil && agent.Running(); i++ {
				err = agent.checkIdle(e.Up.Kubeconfig)
			}
			return err
		})
	}
}

var pendingWork = regexp.MustCompile(`(?m)^kcp_syncer_work_pending\{workspace=(".*")\} (\S+)$`)

// checkIdle looks only at the workspace of that kubeconfig, if the agent has it.
func (a *Agent) checkIdle(kubeconfig string) error {
	metrics, err := a.Metrics()
	for _, line := range pendingWork.FindAllStringSubmatch(metrics, -1) {
		var pending error
		if line[2] != "0" {
			pending = fmt.Errorf("it has %s", line[0])
		}
		if line[1] == strconv.Quote(kubeconfig) {
			return pending
		}
		err = errors.Join(err, pending)
	}
	return err
}

// Metrics returns what the agent serves at /metrics.
func (a *Agent) Metrics() (string, error) {
	answer, err := (&http.Client{Timeout: Patience}).Get("http://" + a.address + "/metrics")
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	return string(text), err
}
