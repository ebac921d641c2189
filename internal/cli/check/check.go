// Package check tries an agent's settings and credentials against both servers, and leaves nothing on either.
//
// Each check is a method in one of the lists below. It may note what it learns for later ones, and is skipped
// when what it needs has not been learnt.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/printable"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// A check returns what it found to be in order, or an error that says what to do.
type check[T any] struct {
	name string
	try  func(T, context.Context) (string, error)
}

var (
	openingChecks = []check[*setup]{
		{"connection", (*setup).connect},
		{"resources", (*setup).findResources},
		{"agent", (*setup).findAgent},
		{"home", (*setup).tryHome},
		{"workspaces", (*setup).listWorkspaces},
		{"gateway", (*setup).findGateway},
	}
	workspaceChecks = []check[*checkedWorkspace]{
		{"connection", (*checkedWorkspace).connect},
		{"identity", (*checkedWorkspace).identify},
		{"sync target", (*checkedWorkspace).findTarget},
		{"permissions", (*checkedWorkspace).tryRights},
		{"resources", (*checkedWorkspace).findResources},
		{"objects", (*checkedWorkspace).findObjects},
		{"token", (*checkedWorkspace).tryToken},
		{"kubernetes.default", (*checkedWorkspace).tryAPIServerName},
		{"revocation", (*checkedWorkspace).tryRevocation},
		{"pod specs", (*checkedWorkspace).findPodSpecs},
		{"webhooks", (*checkedWorkspace).findWebhooks},
		{"calls", (*checkedWorkspace).tryCall},
	}
	// What the agent needs in the cluster depends on its workspaces.
	closingChecks = []check[*setup]{
		{"permissions", (*setup).tryRights},
		{"network", (*setup).findNetworkPlugin},
	}
)

const timeout = time.Minute

// workspacesAtOnce are checked at a time, and printed in order.
const workspacesAtOnce = 8

// skipped is the error of a check that lacks the result of one that failed.
type skipped string

func (s skipped) Error() string { return "needs " + string(s) }

// warning is the error of a check that found something to know, with which the agent works all the same.
type warning string

func (w warning) Error() string { return string(w) }

// Run writes the outcome of each check to out, and returns an error if any failed.
func Run(ctx context.Context, r Request, out io.Writer) error {
	agent, err := r.standIn(ctx)
	defer os.RemoveAll(agent.dir)
	if err := cmp.Or(err, agent.options.Validate()); err != nil {
		return err
	}
	s, p := &setup{options: agent.options, user: agent.user, home: agent.home, needs: rights.Needs{Options: agent.options}}, &printer{out: out}
	defer s.cluster.close()
	var prefix string
	if agent.source != "" {
		prefix = agent.dir + string(os.PathSeparator)
		p.line("The settings are from " + agent.source + ".")
	}
	runAll(ctx, p, "Cluster", s, openingChecks)
	s.checkWorkspaces(ctx, p, prefix)
	runAll(ctx, p, "Cluster, for these workspaces", s, closingChecks)
	if p.failed > 0 {
		return fmt.Errorf("%d of %d checks failed", p.failed, p.total)
	}
	return ctx.Err()
}

// checkWorkspaces gives each workspace a setup and a printer of its own, and adds them up as they end.
func (s *setup) checkWorkspaces(ctx context.Context, p *printer, prefix string) {
	type result struct {
		printer
		text  strings.Builder
		needs rights.Needs
	}
	shared, results := *s, make([]chan *result, len(s.workspaces))
	var work errgroup.Group
	work.SetLimit(workspacesAtOnce)
	for i := range results {
		results[i] = make(chan *result, 1)
	}
	go func() {
		for i, spec := range shared.workspaces {
			work.Go(func() error {
				r, w := &result{}, &checkedWorkspace{setup: new(shared), spec: spec}
				r.out = &r.text
				title := "Workspace " + strings.TrimPrefix(spec.String(), prefix)
				if len(results) > workspacesAtOnce {
					title += fmt.Sprintf(" (%d of %d)", i+1, len(results))
				}
				runAll(ctx, &r.printer, title, w, workspaceChecks)
				w.upstream.close()
				r.needs = w.needs
				results[i] <- r
				return nil
			})
		}
	}()
	for _, pending := range results {
		r := <-pending
		_, _ = io.WriteString(p.out, r.text.String())
		p.total, p.failed = p.total+r.total, p.failed+r.failed
		s.needs.Include(r.needs)
	}
}

func runAll[T any](ctx context.Context, p *printer, title string, subject T, checks []check[T]) {
	p.line(title)
	for _, c := range checks {
		limited, cancel := context.WithTimeout(ctx, timeout)
		found, err := c.try(subject, limited)
		cancel()
		if ctx.Err() != nil {
			return
		}
		p.outcome(c.name, found, err)
	}
}

type printer struct {
	out           io.Writer
	total, failed int
}

func (p *printer) line(text string) { _, _ = fmt.Fprintln(p.out, printable.Line(text)) }

func (p *printer) outcome(name, text string, err error) {
	verdict := "ok"
	if p.total++; errors.As(err, new(skipped)) {
		verdict, text = "skip", err.Error()
	} else if errors.As(err, new(warning)) {
		verdict, text = "warn", err.Error()
	} else if err != nil {
		verdict, text = "FAIL", err.Error()
		p.failed++
	}
	lines := strings.Split(text, "\n")
	p.line(fmt.Sprintf("  %-4s  %s: %s", verdict, name, lines[0]))
	for _, line := range lines[1:] {
		p.line("        " + line)
	}
}

// setup is the agent's settings, and what has been learnt of its cluster.
type setup struct {
	options    config.Options
	workspaces []config.Workspace
	// user is the agent's in the cluster, if the kubeconfig is not its own.
	user string
	// home is the file with the agent's credential for its home, if it is known to have one.
	home string

	cluster *side
	needs   rights.Needs
	// passesCalls says that the gateway has a listener for webhooks.
	passesCalls bool
}

func (s *setup) connect(ctx context.Context) (found string, err error) {
	s.cluster, err = reach(ctx, connect.Source{Side: connect.Cluster, Kubeconfig: s.options.ToKubeconfig, Context: s.options.ToContext, As: s.user})
	return s.cluster.describe(), err
}

func (s *setup) listWorkspaces(context.Context) (found string, err error) {
	if s.workspaces, err = s.options.ListWorkspaces(); err == nil && len(s.workspaces) == 0 && s.home == "" {
		err = errors.New("--from-kubeconfig has no kubeconfig in it: give at least one to check")
	}
	return fmt.Sprintf("%d to serve", len(s.workspaces)), err
}
