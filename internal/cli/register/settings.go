package register

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/spf13/pflag"

	"github.com/kcp-syncer/syncer/internal/cli/install"
	"github.com/kcp-syncer/syncer/internal/cli/installed"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// gatherSettings puts an installed agent's settings under those that were given. It returns the images and the CAs.
func (r *Request) gatherSettings(ctx context.Context) (i install.Installation, err error) {
	if err := r.findAgent(ctx); err != nil {
		return i, err
	}
	inherits, given := r.agent.Source != "", r.Options
	firstRelease := r.Upgrade && r.agent.FirstRelease && !r.agent.Charted
	if firstRelease && r.Image == "" {
		return i, errors.New("the installed agent is of a release that cannot read the settings as they are written now: set --image")
	}
	if inherits && r.ConfigFile == "" {
		r.say("The settings are from %s.", r.agent.Source)
		if firstRelease {
			installed.FollowDefaults(&r.agent.Options)
		}
		r.agent.Options.SyncTargetName = r.SyncTargetName
		r.Options = config.Override(r.agent.Options, given, r.Flags)
		r.keepPodsAtGateway(r.agent.Options)
	} else {
		r.agent.Options.Workspaces, r.agent.WorkloadCA, r.agent.GatewayCA = nil, nil, nil
	}
	if r.Image = cmp.Or(r.Image, r.agent.Image); inherits && !r.Flags.Changed("dns-image") {
		r.DNSImage = r.agent.DNSImage
	}
	i = install.Installation{Image: r.Image, DNSImage: r.DNSImage, Idle: r.agent.Idle()}
	var workloadErr, gatewayErr error
	i.WorkloadCA, workloadErr = r.chooseCA("workload-ca-file", r.WorkloadCAFile, r.agent.WorkloadCA)
	i.GatewayCA, gatewayErr = r.chooseCA("gateway-ca-file", r.GatewayCAFile, r.agent.GatewayCA)
	if err := cmp.Or(workloadErr, gatewayErr, r.sendPodsThroughGateway()); err != nil {
		return i, err
	}
	if inherits && r.differs(i, given) {
		if r.agent.Charted && !r.Add {
			return i, errors.New("the chart has the agent's settings, and the flags differ from them: change the values, and give those to --values")
		} else if r.Add {
			r.say("Warning: the settings given differ from the agent's, and so may the rights. Leave them out, or change all workspaces with --upgrade.")
		}
	}
	return i, nil
}

func (r *Request) clusterSource() connect.Source {
	return connect.Source{Side: connect.Cluster, Kubeconfig: r.ToKubeconfig, Context: r.ToContext}
}

func (r *Request) findAgent(ctx context.Context) error {
	query := installed.Query{Target: r.SyncTargetName, Namespace: r.AgentNamespace, Values: r.Values}
	if r.asksCluster() {
		query.Cluster = new(r.clusterSource())
	}
	switch known := len(r.Values) > 0 || r.asksCluster(); {
	case r.Add && r.Upgrade:
		return errors.New("--add is for new workspaces, and --upgrade for those that are served: give one of them")
	case len(r.Values) > 0 && r.ConfigFile != "":
		return errors.New("--values and --config both hold the settings: give one of them")
	case r.Upgrade && !known:
		return errors.New("--upgrade reads the installed agent's settings and workspaces: give --to-kubeconfig, or the chart's --values")
	case r.Add && !known:
		r.say("The rights follow the settings given here. With --to-kubeconfig or --values, they would follow the installed agent's.")
		return nil
	case !r.Add && !r.Upgrade && len(r.Values) == 0:
		return nil
	}
	agent, err := installed.Find(ctx, query)
	// The workspace may come before the agent.
	if errors.As(err, new(installed.NotFound)) && !r.Upgrade && !r.mustBeInstalled {
		r.say("Note: %v.", err)
		err = nil
	}
	if agent != nil {
		r.agent = *agent
	}
	return err
}

// differs reports whether the flags change anything of the installed agent.
func (r *Request) differs(i install.Installation, given config.Options) bool {
	theirs, ours := config.Override(r.agent.Options, given, &pflag.FlagSet{}), r.Options
	theirs.ConfigFile, theirs.Workspaces = ours.ConfigFile, ours.Workspaces
	if !reflect.DeepEqual(theirs, ours) || i.DNSImage != r.agent.DNSImage {
		return true
	}
	// Nothing that --add makes depends on these.
	return !r.Add && (i.Image != r.agent.Image || !bytes.Equal(i.WorkloadCA, r.agent.WorkloadCA) || !bytes.Equal(i.GatewayCA, r.agent.GatewayCA))
}

func (r *Request) chooseCA(flag, file string, installed []byte) ([]byte, error) {
	if file == "" && !r.Flags.Changed(flag) {
		return installed, nil
	}
	return connect.ReadCA("--"+flag, file)
}
