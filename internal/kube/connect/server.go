// Package connect turns a kubeconfig into the clients for one API server. The clients outlive their
// credential and CA, which are swapped under them when the files change; they notice a server that has gone
// silent; and their errors can be put into one line that an operator can act on.
package connect

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// The values of Source.Side.
const (
	Upstream = "upstream"
	Cluster  = "cluster"
)

// Source says where to find a server's address and the credential for it.
type Source struct {
	// Side is Upstream or Cluster, and starts every error.
	Side string
	// Kubeconfig is a file. For the cluster, empty means in-cluster, then $KUBECONFIG, then ~/.kube/config.
	Kubeconfig string
	// Context replaces the current context. With one, the in-cluster configuration is passed over.
	Context string
	// Path is a workspace path that replaces the one in the server's URL.
	Path string
	// Anonymous leaves the kubeconfig's credential unread, for a proxy whose requests carry their own.
	Anonymous bool
	// As is a user to impersonate.
	As string
	// Patient has a write tried again, up to ten times, while admission is not ready. It is for commands, which have no queue.
	Patient bool
	// QPS and Burst limit all the clients together. A QPS of zero means no limit.
	QPS   float32
	Burst int
}

// Server holds the clients for one API server, or one workspace of kcp. It is safe for concurrent use.
type Server struct {
	// Config makes further clients that share the transport and the rate limiter. Its Host is the server's
	// URL. It holds neither credential nor CA: those are inside the transport.
	Config   *rest.Config
	HTTP     *http.Client
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	// REST sends and accepts JSON, at absolute paths.
	REST rest.Interface
	// Recovery is shared by the caches of this server. It is nil unless the caller sets it, before making any.
	Recovery *watch.Recovery

	source    Source
	transport *switchboard
	// startingSince is when Excuse began to take it for starting, or nil, and startedAt when it last ceased to.
	startingSince, startedAt atomic.Pointer[time.Time]

	mu       sync.Mutex
	endpoint endpoint
	files    fileSet
}

// Change is what Reload found.
type Change int

const (
	// Unchanged means that the clients go on as before.
	Unchanged Change = iota
	// Token means that new requests carry a new token. Those under way, and the connections, go on.
	Token
	// Credential means that the clients now use another new credential, or a new setting such as a proxy.
	Credential
	// CAChanged means that the clients now trust a new CA. The credential may be new too.
	CAChanged
	// Moved means that the kubeconfig has another URL. Nothing was swapped: the caller must Open again.
	Moved
)

// Open reads the source's files and makes the clients. It sends no request.
func Open(source Source) (*Server, error) {
	s := &Server{source: source, files: fileSet{}, transport: &switchboard{}}
	if err := s.open(); err != nil {
		return nil, fmt.Errorf("%s: %w", source.Side, err)
	}
	return s, nil
}

func (s *Server) open() (err error) {
	if s.endpoint, err = load(s.source, s.files); err != nil {
		return err
	}
	if err := s.transport.connect(s.endpoint); err != nil {
		return err
	}
	s.HTTP = &http.Client{Transport: s.transport}
	if s.source.Patient {
		s.HTTP.Transport = patient{s.transport}
	}
	s.Config = &rest.Config{
		Host:      s.endpoint.cluster.Server,
		Transport: s.HTTP.Transport,
		UserAgent: userAgent(),
		QPS:       -1, // Zero would bring in client-go's default of 5.
		// Warnings are meant for an object's author, and would repeat at each write.
		WarningHandler: rest.NoWarnings{},
	}
	if s.source.QPS > 0 {
		s.Config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(s.source.QPS, max(s.source.Burst, 1))
	}
	return s.makeClients()
}

// In returns the clients for another workspace of the same kcp. They use this Server's connections and credential, so only this
// Server is to be reloaded and closed.
func (s *Server) In(workspace logicalcluster.Path) (*Server, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	other := &Server{Config: rest.CopyConfig(s.Config), HTTP: s.HTTP, Recovery: s.Recovery, source: s.source, transport: s.transport, endpoint: s.endpoint}
	other.Config.Host = s.Base() + workspace.RequestPath()
	return other, other.makeClients()
}

func (s *Server) makeClients() (err error) {
	if s.REST, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(s.Config), s.HTTP); err != nil {
		return err
	}
	s.Dynamic = dynamic.New(s.REST)
	s.Metadata, err = metadata.NewForConfigAndClient(s.Config, s.HTTP)
	return err
}

// CA returns the certificates that the agent trusts now, in PEM, or nil where the kubeconfig names none.
func (s *Server) CA() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return bytes.Clone(s.endpoint.cluster.CertificateAuthorityData)
}

// ServerName returns the name that the server's certificate must have, where the kubeconfig sets one.
func (s *Server) ServerName() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.endpoint.cluster.TLSServerName
}

// ProxyURL returns the kubeconfig's proxy-url. It may hold a password.
func (s *Server) ProxyURL() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.endpoint.cluster.ProxyURL
}

// Token returns the bearer token that the clients send now, or nothing if they have another credential.
func (s *Server) Token() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.endpoint.user.Token
}

// Streams returns a transport for upgrades and long downloads. It speaks HTTP/1.1, where each request has a
// connection of its own, so a reader that stalls holds up no watch.
func (s *Server) Streams() http.RoundTripper { return streams{s.transport} }

// Reload takes up changes to the kubeconfig and the files that it names. Unless only the token is new, it
// closes the old connections, so that watches start again under the new settings. After an error the old settings stay in use.
func (s *Server) Reload() (Change, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.files.changed() {
		return Unchanged, nil
	}
	change, err := s.reload()
	if err != nil {
		return Unchanged, fmt.Errorf("%s: %w", s.source.Side, err)
	}
	return change, nil
}

func (s *Server) reload() (Change, error) {
	files := fileSet{}
	next, err := load(s.source, files)
	if err != nil {
		return Unchanged, err
	}
	change := compare(s.endpoint, next)
	switch change {
	case Moved:
		return Moved, nil
	case Credential, CAChanged:
		if err := s.transport.connect(next); err != nil {
			return Unchanged, err
		}
	case Token:
		s.transport.useToken(next.user.Token)
	case Unchanged:
	}
	s.endpoint, s.files = next, files
	return change, nil
}

func compare(old, next endpoint) Change {
	renewed := old.user.Token != next.user.Token && old.user.Token != "" && next.user.Token != ""
	if renewed {
		old.user.Token = next.user.Token
	}
	switch {
	case old.cluster.Server != next.cluster.Server:
		return Moved
	case !bytes.Equal(old.cluster.CertificateAuthorityData, next.cluster.CertificateAuthorityData):
		return CAChanged
	case !reflect.DeepEqual(old.cluster, next.cluster) || !reflect.DeepEqual(old.user, next.user):
		return Credential
	case renewed:
		return Token
	}
	return Unchanged
}

// Verify asks the server whether it takes the credential. Open watches would not find out.
func (s *Server) Verify(ctx context.Context) error { return s.Explain(s.Probe(ctx)) }

// Probe is Verify, with the error unexplained.
func (s *Server) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*answerWithin)
	defer cancel()
	return s.Excuse(ctx, s.REST.Get().AbsPath("/api").MaxRetries(0).Do(ctx).Error())
}

// User asks the server for the name by which it knows the credential.
func (s *Server) User(ctx context.Context) (string, error) {
	client, err := authenticationclient.NewForConfigAndClient(s.Config, s.HTTP)
	if err != nil {
		return "", err
	}
	review, err := client.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return "", s.Explain(err)
	}
	return review.Status.UserInfo.Username, nil
}

// Close closes the connections, and so ends the requests and watches that are under way.
func (s *Server) Close() { s.transport.hangUp() }
