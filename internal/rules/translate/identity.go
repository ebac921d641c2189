package translate

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// The ConfigMaps that the agent makes for the PodSpecs that need them.
const (
	CAConfigMap        = api.ReservedPrefix + "root-ca.crt"
	NamespaceConfigMap = api.ReservedPrefix + "namespace"
)

// The values of the identity annotation.
const (
	identityUpstream   = "upstream"
	identityKubeconfig = "kubeconfig"
	identityNone       = "none"
	identityCluster    = "cluster"
)

// Token stands for the upstream token of one ServiceAccount and audience in a namespace.
type Token struct {
	Account string
	// Audience is empty for upstream's own.
	Audience string
}

// SecretName names the Secret in the cluster that holds the token.
func (t Token) SecretName() string {
	const prefix = api.ReservedPrefix + "token-"
	suffix := "-" + origin.Digest(t.Account, t.Audience)
	return prefix + origin.Fit(t.Account, validation.DNS1123SubdomainMaxLength-len(prefix)-len(suffix)) + suffix
}

func (t *Translator) rewrite(c *Copy, original *unstructured.Unstructured, accounts Accounts) error {
	for _, match := range c.specs {
		injection, err := t.injection(c, original, podspec.ServiceAccount(match.Spec), accounts)
		if err == nil {
			err = t.mapAffinity(match.Spec)
		}
		if err == nil {
			err = podspec.Rewrite(match.Spec, injection)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", match.Location, err)
		}
		if t.confineClaims(match.Spec) {
			c.stamp.Version = max(c.stamp.Version, confinedClaimsVersion)
		}
		if node := pinToNode(match.Spec); node != "" {
			if c.pinned == nil {
				c.pinned = map[string]string{}
			}
			c.pinned[match.Location] = node
		}
		if c.pinned != nil || field.Path("volumes[*].ephemeral.volumeClaimTemplate.spec.volumeName").Text(match.Spec) != "" {
			c.stamp.Version = namedVersion
		}
		if !c.kind.NoDNS && !injection.ClusterIdentity {
			t.DNS.use(match.Spec, original.GetNamespace())
		}
	}
	return nil
}

func (t *Translator) injection(c *Copy, original *unstructured.Unstructured, name string, accounts Accounts) (podspec.Injection, error) {
	in := podspec.Injection{
		Namespace:          original.GetNamespace(),
		CAConfigMap:        CAConfigMap,
		NamespaceConfigMap: NamespaceConfigMap,
		ClusterAccount:     t.ClusterAccounts[original.GetNamespace()+"/"+name],
		TokenSecret: func(audience string) string {
			token := Token{Account: name, Audience: audience}
			c.Tokens = append(c.Tokens, token)
			return token.SecretName()
		},
	}
	if c.kind.IsPod {
		in.UID, in.UIDAnnotation = string(original.GetUID()), api.AnnotationUpstreamUID
	}
	c.Accounts = append(c.Accounts, name)
	if account := accounts(name); account == nil {
		c.Missing = append(c.Missing, name)
	} else {
		in.AccountAutomount = account.AutomountServiceAccountToken
		for _, secret := range account.ImagePullSecrets {
			in.AccountPullSecrets = append(in.AccountPullSecrets, secret.Name)
		}
	}

	switch identity := c.identity(original); identity {
	case identityUpstream:
		in.Mount, in.Env = true, t.Env
	case identityKubeconfig:
		in.Mount, in.Env = true, append(slices.Clone(t.Env), kubeconfig.KubeconfigEnv())
	case identityNone:
	case identityCluster:
		if in.ClusterIdentity = true; in.ClusterAccount == "" {
			return in, fmt.Errorf("identity %q needs the cluster's operator to map the ServiceAccount %s/%s under serviceAccounts in the agent's config file",
				identity, original.GetNamespace(), name)
		}
	default:
		return in, fmt.Errorf("annotation %s is %q: use upstream, kubeconfig, none or cluster", api.AnnotationIdentity, identity)
	}
	return in, nil
}

func (c *Copy) identity(original *unstructured.Unstructured) string {
	return cmp.Or(original.GetAnnotations()[api.AnnotationIdentity], c.kind.Identity, identityUpstream)
}
