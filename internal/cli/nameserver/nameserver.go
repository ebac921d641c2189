// Package nameserver is the command `syncer name-server`, which runs package dns/server with its probes.
package nameserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/miekg/dns"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/dns/server"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/probe"
)

// Options are the command's flags. Without any address in Forward, the cluster's DNS is that of /etc/resolv.conf.
type Options struct {
	server.Config
	// Kubeconfig is the cluster's, and empty inside it.
	Kubeconfig string
	// Listen is the address of the probes. Questions are taken at its host too.
	Listen string
}

// Run serves until the context has ended.
func Run(ctx context.Context, o Options) error {
	if err := o.complete(); err != nil {
		return err
	}
	cluster, err := connect.Open(connect.Source{Side: connect.Cluster, Kubeconfig: o.Kubeconfig})
	if err != nil {
		return err
	}
	defer cluster.Close()
	notices := notice.New(klog.FromContext(ctx))
	names := server.New(ctx, cluster, o.Config, notices)
	stop, err := probe.Serve(o.Listen, probe.Routes{Ready: names.Ready})
	if err != nil {
		return err
	}
	defer stop()
	go keepCredential(ctx, cluster, notices)
	names.Run(ctx)
	return nil
}

func (o *Options) complete() (err error) {
	for _, namespace := range o.Passthrough {
		if problems := validation.IsDNS1123Label(namespace); problems != nil {
			return fmt.Errorf("--dns-passthrough %q: %s", namespace, problems[0])
		}
	}
	if o.Host, _, err = net.SplitHostPort(o.Listen); err != nil {
		return fmt.Errorf("--listen: %w", err)
	} else if len(o.Forward) > 0 {
		return nil
	}
	system, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil || len(system.Servers) == 0 {
		return errors.Join(errors.New("/etc/resolv.conf does not name the cluster's DNS: give --forward"), err)
	}
	for _, address := range system.Servers {
		o.Forward = append(o.Forward, net.JoinHostPort(address, system.Port))
	}
	return nil
}

// keepCredential takes up the token that the kubelet renews.
func keepCredential(ctx context.Context, cluster *connect.Server, notices *notice.Board) {
	wait.UntilWithContext(ctx, func(context.Context) {
		if _, err := cluster.Reload(); err != nil {
			notices.Post(err)
		}
	}, time.Minute)
}
