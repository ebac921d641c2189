package register

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/installed"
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
	for _, port := range r.agent.DNSPorts {
		p.taken[port] = true
	}
	return p
}

// assign leaves a workspace the port that it has.
func (p dnsPorts) assign(ctx context.Context, w *registered) error {
	r := p.request
	if w.DNSImage == "" || w.Same || r.Flags.Changed("share-name-server") && !r.ShareNameServer {
		return nil
	}
	port, hasOwn, err := p.present(ctx, w)
	if w.DNSPort = port; port != 0 && w.confined && !r.ShareNameServer {
		r.say("Note: %s is on the shared name server, so its NetworkPolicy must allow port %d of that one's Pods.", w.source, port)
	}
	if port != 0 || err != nil {
		return err
	}
	f := dnsFacts{asked: r.ShareNameServer, hasOwn: hasOwn, confined: w.confined, server: r.agent.SharedDNS, installs: p.installsServer()}
	if shares, err := f.shares(); !shares {
		return err
	}
	w.DNSPort = names.FreePort(w.Origin, p.taken)
	switch p.taken[w.DNSPort] = true; {
	case hasOwn && r.agent.Charted:
		r.say("The Service %[2]s gets a new port, which Helm 3 changes only for UDP unless you upgrade with --force. Then remove its own server: "+
			"kubectl -n %[1]s delete deployment,configmap,pdb %[2]s", r.AgentNamespace, api.DNSName(w.Origin))
	case hasOwn:
		r.say("Apply this with --server-side --force-conflicts, or the name server's port changes only for UDP. Then remove its own: "+
			"kubectl -n %s delete deployment,configmap,pdb %s", r.AgentNamespace, api.DNSName(w.Origin))
	}
	return nil
}

// installsServer reports whether what is printed, or the chart, makes the shared name server.
func (p dnsPorts) installsServer() bool {
	switch r := p.request; {
	case !r.agent.Charted:
		return !r.Add
	case r.agent.SharedDNS == installed.SharedDNSUnknown:
		return true
	default:
		return !r.Add && !r.Upgrade // Else the chart in the cluster may be one that has none.
	}
}

// present returns the port that a workspace has on the shared name server, or else whether it may have a server of its own.
func (p dnsPorts) present(ctx context.Context, w *registered) (port int, hasOwn bool, _ error) {
	agent := p.request.agent
	if i := slices.IndexFunc(agent.Workspaces, func(served installed.Workspace) bool { return served.Origin == w.Origin }); i >= 0 {
		served := agent.Workspaces[i]
		return served.DNSPort, served.DNSImage != "" || served.Charted, nil
	} else if port, exists := agent.DNSPorts[w.Origin]; exists || agent.SharedDNS != installed.SharedDNSUnknown {
		return port, exists, nil
	}
	// Nothing is known of the cluster but what its agent has reported.
	u, err := w.server.Dynamic.Resource(api.SyncTargets).Get(ctx, p.request.SyncTargetName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, w.server.Explain(err)
	}
	var target api.SyncTarget
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &target)
	status := target.Status
	firstRelease := status.AgentVersion != "" && status.Placement == nil
	return status.NameServerPort, firstRelease || meta.FindStatusCondition(status.Conditions, api.ConditionNameServer) != nil, err
}
