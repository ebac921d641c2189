package check

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

const (
	errNoCluster  = skipped("the connection to the cluster")
	errNoUpstream = skipped("the connection to the workspace")
)

var namespaces = corev1.SchemeGroupVersion.WithResource(kinds.Namespaces)

// side is a server that answers, and accepts the credential. A nil side is one that does not.
type side struct {
	*connect.Server
	served  *catalog.Catalog
	user    string // empty if the server does not say
	reviews authorizationclient.SelfSubjectAccessReviewInterface
}

func reach(ctx context.Context, source connect.Source) (*side, error) {
	server, err := connect.Open(source)
	if err != nil {
		return nil, err
	}
	s := &side{Server: server}
	if err := s.greet(ctx); err != nil {
		server.Close()
		return nil, server.Explain(err)
	}
	return s, nil
}

func (s *side) greet(ctx context.Context) (err error) {
	if s.served, err = catalog.Discover(ctx, s.Config, s.HTTP); err != nil {
		return err
	}
	authorization, err := authorizationclient.NewForConfigAndClient(s.Config, s.HTTP)
	if err != nil {
		return err
	}
	s.reviews = authorization.SelfSubjectAccessReviews()
	if s.user, err = s.User(ctx); !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

func (s *side) describe() string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf("%s accepts %s", s.Config.Host, cmp.Or(s.user, "the credential"))
}

func (s *side) close() {
	if s != nil {
		s.Close()
	}
}
