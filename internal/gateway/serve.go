package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
)

// Options are a gateway's settings.
type Options struct {
	// Kubeconfig and Context give kcp's address and CA. A credential in it is not read.
	Kubeconfig, Context string
	Listen              string
	CertFile, KeyFile   string
	// Replicas is how many gateways share the address that agents dial.
	Replicas int
	// AlwaysMerge merges strategic merge patches here, also where kcp could.
	AlwaysMerge bool
}

// Run serves until the context ends.
func Run(ctx context.Context, o Options) error {
	switch {
	case o.Kubeconfig == "" || o.CertFile == "" || o.KeyFile == "":
		return errors.New("the gateway needs --from-kubeconfig, --tls-cert-file and --tls-private-key-file")
	case o.Replicas < 1:
		return fmt.Errorf("--replicas %d is too few: count this one too", o.Replicas)
	}
	kcp, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: o.Kubeconfig, Context: o.Context, Anonymous: true})
	if err != nil {
		return err
	}
	defer kcp.Close()
	var certificate atomic.Pointer[tls.Certificate]
	if err := o.readCertificate(&certificate); err != nil {
		return err
	}
	upstream, err := newUpstream(kcp)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w: choose another address", err)
	}
	replica := tunnel.Replica{ID: rand.String(10), Count: o.Replicas}
	chain := newChain(ctx, upstream, replica, o.AlwaysMerge)
	server := &http.Server{Handler: chain, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, ErrorLog: tunnel.Quiet, TLSConfig: &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate.Load(), nil },
		// A client certificate is asked for only to tell its owner that it is of no use here.
		ClientAuth: tls.RequestClientCert,
	}}

	notices := notice.New(klog.FromContext(ctx))
	go wait.UntilWithContext(ctx, func(context.Context) {
		if _, err := kcp.Reload(); err != nil {
			notices.Post(err)
		}
		if err := o.readCertificate(&certificate); err != nil {
			notices.Post(err)
		}
	}, 2*time.Second)

	klog.FromContext(ctx).Info("Serving", "address", listener.Addr().String(), "kcp", upstream.base.String(), "replica", replica.ID)
	ended := make(chan error, 1)
	go func() { ended <- server.ServeTLS(listener, "", "") }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	// Short requests get time to finish. Watches never would, and their clients dial again.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = server.Shutdown(grace)
	_ = server.Close()
	return nil
}

func (o Options) readCertificate(into *atomic.Pointer[tls.Certificate]) error {
	certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
	if err != nil {
		return fmt.Errorf("the gateway's certificate: %w: check --tls-cert-file and --tls-private-key-file", err)
	}
	into.Store(&certificate)
	return nil
}
