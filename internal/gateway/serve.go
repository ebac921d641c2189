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

	"golang.org/x/sync/errgroup"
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
	Webhooks WebhookOptions
	// MetricsListen is the address for /metrics. Empty means none.
	MetricsListen string
	Shutdown      ShutdownOptions
}

// Run serves until the context ends, and then until what is under way has ended.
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
	files := &certificates{options: o}
	if err := files.read(); err != nil {
		return err
	}
	upstream, err := newUpstream(kcp)
	if err != nil {
		return err
	}
	// Tunnels, and the following of files, outlast the signal.
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	servers, ctx := errgroup.WithContext(ctx)
	log, open, replica := klog.FromContext(ctx), newTunnels(ctx.Done()), tunnel.Replica{ID: rand.String(10), Count: o.Replicas}
	notices := notice.New(log)
	go wait.UntilWithContext(lifetime, func(context.Context) {
		if _, err := kcp.Reload(); err != nil {
			notices.Post(err)
		}
		if err := files.read(); err != nil {
			notices.Post(err)
		}
	}, 2*time.Second)

	monitor := newMonitor(open)
	stop, err := monitor.serve(o.MetricsListen)
	if err != nil {
		return err
	}
	defer stop()
	if o.Webhooks.Listen != "" {
		listener, err := net.Listen("tcp", o.Webhooks.Listen)
		if err != nil {
			return fmt.Errorf("--webhook-listen: %w: choose another address", err)
		}
		defer listener.Close()
		callback, _ := files.callback.get()
		log.Info("Passing webhook calls on", "address", listener.Addr().String(), "url", callback.URL)
		calls := monitor.count("webhooks", newCallChain(open, monitor))
		servers.Go(func() error { return serve(ctx, listener, calls, files.config(tls.NoClientCert), o.Shutdown) })
	}
	listener, err := net.Listen("tcp", o.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w: choose another address", err)
	}
	log.Info("Serving", "address", listener.Addr().String(), "kcp", upstream.base.String(), "replica", replica.ID)
	chain := monitor.count("api", newChain(lifetime, o, upstream, replica, open, &files.callback))
	// A client certificate is asked for only to tell its owner that it is of no use here.
	servers.Go(func() error { return serve(ctx, listener, chain, files.config(tls.RequestClientCert), o.Shutdown) })
	return servers.Wait()
}

// newCallChain lists the handlers of kcp's calls of webhooks. A call meets the last one first.
func newCallChain(open *tunnels, m monitor) http.Handler {
	var h http.Handler = webhookCalls{open}
	h = judgingCalls{h, open, m.judged}
	h = handover{h, open}
	h = defaultsCalls{h, open}
	return h
}

func serve(ctx context.Context, listener net.Listener, handler http.Handler, config *tls.Config, shutdown ShutdownOptions) error {
	departing := &departure{next: handler, serving: ctx}
	server := &http.Server{
		Handler: departing, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, ErrorLog: tunnel.Quiet, TLSConfig: config,
		// One stream cannot be cut off while its whole connection takes nothing.
		HTTP2: &http.HTTP2Config{WriteByteTimeout: readerLimits.stalledAfter},
	}
	ended := make(chan error, 1)
	go func() { ended <- server.ServeTLS(listener, "", "") }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	departing.finish(server, shutdown)
	return nil
}

// certificates follows the files with the gateway's certificate, and with the CA by which kcp verifies it.
type certificates struct {
	options  Options
	serving  atomic.Pointer[tls.Certificate]
	callback currentCallback
}

func (c *certificates) read() error {
	certificate, err := tls.LoadX509KeyPair(c.options.CertFile, c.options.KeyFile)
	if err != nil {
		return fmt.Errorf("the gateway's certificate: %w: check --tls-cert-file and --tls-private-key-file", err)
	}
	c.serving.Store(&certificate)
	callback, err := c.options.Webhooks.callback(&certificate)
	if err == nil {
		c.callback.set(callback)
	}
	return err
}

func (c *certificates) config(clients tls.ClientAuthType) *tls.Config {
	return &tls.Config{ClientAuth: clients, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.serving.Load(), nil }}
}
