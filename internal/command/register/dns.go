package register

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/command/installed"
	"github.com/kcp-syncer/syncer/internal/rules/names"
)

// dnsFacts decide whether a workspace gets the shared name server, or one to itself.
type dnsFacts struct {
	// asked is --share-name-server.
	asked bool
	// hasOwn says that its Pods may be using one of its own. confined says that the operator's NetworkPolicy may allow only port 53.
	hasOwn, confined bool
	// server is the state of the shared one, and installs says that what is printed, or the chart, makes it.
	server   installed.SharedDNS
	installs bool
}

// shares takes a workspace off its own only when no lookup would be lost.
func (f dnsFacts) shares() (bool, error) {
	switch exists := f.installs || f.server >= installed.SharedDNSStarting; {
	case !f.asked:
		return exists && !f.hasOwn && !f.confined, nil
	case !exists || f.hasOwn && f.server != installed.SharedDNSReady:
		return false, errors.New("--share-name-server: the shared name server is not known to run: upgrade the agent first, and give --to-kubeconfig")
	}
	return true, nil
}

// dnsPorts gives out those of the shared name server.
type dnsPorts struct {
	request *Request
	taken   map[int]bool
}

func newDNSPorts(r *Request) dnsPorts {
	p := dnsPorts{r, map[int]bool{}}
	for _, w := range r.agent.Workspaces {
		p.taken[w.DNSPort] = true
	}
	return p
}

// assign leaves a workspace the port that it has.
func (p dnsPorts) assign(ctx context.Context, w *workspace) error {
	r := p.request
	if w.DNSImage == "" || w.Same || r.Flags.Changed("share-name-server") && !r.ShareNameServer {
		return nil
	}
	f := dnsFacts{
		asked: r.ShareNameServer, confined: w.confined, server: r.agent.SharedDNS,
		installs: !r.Add && !r.agent.Charted || r.agent.Charted && (r.agent.SharedDNS == installed.SharedDNSUnknown || !r.Add && !r.Upgrade),
	}
	if i := slices.IndexFunc(r.agent.Workspaces, func(served installed.Workspace) bool { return served.Origin == w.Origin }); i < 0 {
		f.hasOwn = f.server == installed.SharedDNSUnknown && w.ranEarlierAgent(ctx, r.SyncTargetName)
	} else if served := r.agent.Workspaces[i]; served.DNSPort != 0 {
		w.DNSPort = served.DNSPort
		return nil
	} else {
		f.hasOwn = served.DNSImage != "" || served.Charted
	}
	if shares, err := f.shares(); !shares {
		return err
	}
	w.DNSPort = names.FreePort(w.Origin, p.taken)
	if p.taken[w.DNSPort] = true; f.hasOwn && !r.agent.Charted {
		r.say("Once this is applied, remove its own name server: kubectl -n %s delete deployment,configmap,pdb %s", r.AgentNamespace, api.DNSName(w.Origin))
	}
	return nil
}

// ranEarlierAgent reports whether the SyncTarget was last served by a release that had no shared name server.
func (w *workspace) ranEarlierAgent(ctx context.Context, name string) bool {
	var target api.SyncTarget
	u, err := w.server.Dynamic.Resource(api.SyncTargets).Get(ctx, name, metav1.GetOptions{})
	return err == nil && runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &target) == nil &&
		target.Status.AgentVersion != "" && target.Status.Placement == nil
}
