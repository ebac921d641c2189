package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// minTokenLifetime is the least that TokenRequest accepts.
const minTokenLifetime = 10 * time.Minute

var (
	mappings          = []string{MappingSuffix, MappingSame}
	podSecurityLevels = []string{"privileged", "baseline", "restricted"}
	identities        = []string{"upstream", "kubeconfig", "none", "cluster"}
	logFormats        = []string{"text", "json"}
	originPattern     = regexp.MustCompile(`^[0-9a-z]{8}$`)

	errSameMapping = errors.New("--namespace-mapping=same serves one workspace only, " +
		"since two would share their namespaces: use suffix, or give one workspace")
	errSingleKubeconfig = errors.New("--from-context and --from-cluster need exactly one --from-kubeconfig, " +
		"and that a file: drop them, and set the context and workspace in each kubeconfig")
)

// Validate returns the first mistake in the settings, as one line with its remedy. It reads no file, so
// what depends on a folder's contents is left to ListWorkspaces.
func (o Options) Validate() error {
	return cmp.Or(o.validateRequired(), o.validateValues())
}

func (o Options) validateRequired() error {
	switch {
	case len(o.FromKubeconfig) == 0 && len(o.Workspaces) == 0:
		return errors.New("no workspace to serve: set --from-kubeconfig to a kubeconfig for kcp, or a folder of them")
	case o.SyncTargetName == "":
		return errors.New("this cluster has no name: set --sync-target-name, for example to east")
	}
	return nil
}

// validateValues marks each mistake with its place, from which Load finds the line.
func (o Options) validateValues() error {
	return cmp.Or(
		o.validateSources(),
		at("fromCluster", validateWorkspacePath("--from-cluster", o.FromCluster)),
		at("syncTargetName", validateTargetName(o.SyncTargetName)),
		at("labels", validateTargetLabels(o.Labels)),
		at("resources", o.validateResources()),
		at("kinds", validateItems(o.Kinds, Kind.validate)),
		at("endpointRanges", validateItems(o.EndpointRanges, validateRange)),
		at("namespaceMapping", oneOf("--namespace-mapping", o.NamespaceMapping, mappings...)),
		at("podSecurityLevel", oneOf("--pod-security-level", o.PodSecurityLevel, podSecurityLevels...)),
		at("workloadServer", validateWorkloadServer(o.WorkloadServer)),
		o.validateLimits(),
		o.validateInstallation(),
		at("workspaceDefaults", o.WorkspaceDefaults.validate()),
		at("workspaces", validateWorkspaces(o.Workspaces)),
	)
}

func (o Options) validateSources() error {
	if i := slices.Index(o.FromKubeconfig, ""); i >= 0 {
		err := errors.New("--from-kubeconfig is empty: set it to a kubeconfig for kcp, or a folder of them")
		return at("fromKubeconfig", atIndex(i, err))
	}
	sources := max(len(o.FromKubeconfig), len(o.Workspaces))
	notSingle := sources > 0 && len(o.FromKubeconfig) != 1
	switch {
	case notSingle && o.FromContext != "":
		return at("fromContext", errSingleKubeconfig)
	case notSingle && o.FromCluster != "":
		return at("fromCluster", errSingleKubeconfig)
	case o.NamespaceMapping == MappingSame && sources > 1:
		return at("namespaceMapping", errSameMapping)
	}
	return nil
}

func (o Options) overridesKubeconfig() bool { return o.FromContext != "" || o.FromCluster != "" }

func validateTargetName(name string) error {
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("--sync-target-name %q is not a DNS label: "+
			"use up to 63 lower-case letters, digits and inner hyphens, such as us-east-1", name)
	}
	return nil
}

func (o Options) validateResources() error {
	if len(o.Resources) == 0 && len(o.Kinds) == 0 {
		return errors.New("nothing to sync: name a resource in --resources, or leave that out for the defaults")
	}
	if i := slices.IndexFunc(o.Resources, isBlank); i >= 0 {
		return atIndex(i, errors.New("--resources has an empty name: remove it, or the stray comma"))
	}
	return nil
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }

func (k Kind) validate() error {
	if isBlank(k.Resource) {
		return at("resource", errors.New("a kind has no resource: name one, such as rollouts.argoproj.io"))
	}
	err := cmp.Or(
		at("podSpecPaths", validateItems(k.PodSpecPaths, validatePodSpecPath)),
		at("removePodSpecPaths", validateItems(k.RemovePodSpecPaths, validatePodSpecPath)),
		at("clusterOwnedFields", validateItems(k.ClusterOwnedFields, validateField)),
		at("sharedFields", validateItems(k.SharedFields, validateField)),
		at("secretAnnotations", validateItems(k.SecretAnnotations, validateAnnotationKey)),
		at("configMapAnnotations", validateItems(k.ConfigMapAnnotations, validateAnnotationKey)),
		at("identity", oneOf("identity", cmp.Or(k.Identity, identities[0]), identities...)),
	)
	if err != nil {
		return fmt.Errorf("resource %q: %w", k.Resource, err)
	}
	return nil
}

func validateRange(text string) error {
	if _, err := netip.ParsePrefix(text); err != nil {
		return fmt.Errorf("--endpoint-ranges has %q, which is no range: write it like 10.20.0.0/16", text)
	}
	return nil
}

func validateAnnotationKey(key string) error {
	if problems := validation.IsQualifiedName(key); len(problems) > 0 {
		return fmt.Errorf("%q is not the key of an annotation: %s", key, problems[0])
	}
	return nil
}

func validatePodSpecPath(text string) error {
	_, err := podspec.ParsePath(text)
	return err
}

func validateField(text string) error {
	path, err := podspec.ParsePath(text)
	if err != nil {
		return err
	}
	_, err = field.Parse(path.String())
	return err
}

func validateWorkloadServer(server string) error {
	if server == "" {
		return nil
	}
	// The value is not quoted, as it may hold a password.
	u, err := url.Parse(server)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return errors.New("--workload-server is not a plain https URL, which in-cluster clients need: " +
			"write it like https://kcp.example.com:6443")
	}
	return nil
}

func (o Options) validateLimits() error {
	switch {
	case o.TokenLifetime.Duration < minTokenLifetime:
		return at("tokenLifetime", fmt.Errorf("--token-lifetime %s is less than kcp grants: use 10m or more", o.TokenLifetime.Duration))
	case o.OrphanGrace.Duration < 0:
		return at("orphanGrace", fmt.Errorf("--orphan-grace %s is negative: use 0s or more", o.OrphanGrace.Duration))
	case o.OrphanLimit < 0:
		return at("orphanLimit", fmt.Errorf("--orphan-limit %d is negative: use 0 or more", o.OrphanLimit))
	case !(o.QPS >= 0): // NaN too
		return at("qps", fmt.Errorf("--qps %v is not a rate: use a positive number, or 0 for no limit", o.QPS))
	case o.QPS > 0 && o.Burst < 1:
		return at("burst", fmt.Errorf("--burst %d lets no request through: use 1 or more", o.Burst))
	case o.Workers < 1:
		return at("workers", fmt.Errorf("--workers %d would sync nothing: use 1 or more", o.Workers))
	}
	return nil
}

func validateWorkspaces(workspaces []Workspace) error {
	listed := map[string]bool{}
	byOrigin := map[string]Workspace{}
	return validateItems(workspaces, func(w Workspace) error {
		if w.Kubeconfig == "" {
			return at("kubeconfig", errors.New("a workspace has no kubeconfig: name its file"))
		}
		if err := w.validate(); err != nil {
			return fmt.Errorf("workspace %s: %w", w, err)
		}
		w.Kubeconfig = filepath.Clean(w.Kubeconfig)
		if listed[w.String()] {
			return fmt.Errorf("workspace %s is listed twice: merge the two entries", w)
		}
		if other, taken := byOrigin[w.Origin]; taken && w.Origin != "" {
			return at("origin", fmt.Errorf("workspaces %s and %s would share their copies, as both have origin %s: "+
				"take it off one of them", other, w, w.Origin))
		}
		listed[w.String()], byOrigin[w.Origin] = true, w
		return nil
	})
}

func (w Workspace) validate() error {
	if w.Origin != "" && !originPattern.MatchString(w.Origin) {
		return at("origin", fmt.Errorf("origin %q is not 8 digits or lower-case letters: "+
			"copy it from the %s label of a namespace in the cluster", w.Origin, api.LabelOrigin))
	}
	return cmp.Or(
		at("path", validateWorkspacePath("path", w.Path)),
		at("podSecurityLevel", oneOf("podSecurityLevel", cmp.Or(w.PodSecurityLevel, podSecurityLevels[0]), podSecurityLevels...)),
		WorkspaceDefaults{NamespaceLabels: w.NamespaceLabels, ServiceAccounts: w.ServiceAccounts, MaxNamespaces: w.MaxNamespaces, Objects: w.Objects, Isolation: w.Isolation}.validate(),
	)
}

func (d WorkspaceDefaults) validate() error {
	if d.MaxNamespaces < 0 {
		return at("maxNamespaces", fmt.Errorf("maxNamespaces %d is negative: use 0 for no limit", d.MaxNamespaces))
	}
	return cmp.Or(
		at("objects", validateItems(d.Objects, Manifest.validate)),
		at("namespaceLabels", validateEach(d.NamespaceLabels, validateNamespaceLabel)),
		at("serviceAccounts", validateEach(d.ServiceAccounts, validateServiceAccount)),
		d.Isolation.validate(),
	)
}

func validateWorkspacePath(setting, value string) error {
	path := logicalcluster.NewPath(value)
	if path.Empty() || path.IsValid() && path != logicalcluster.Wildcard {
		return nil
	}
	return fmt.Errorf("%s %q is not the path of one workspace: join lower-case names with colons, as in root:team", setting, value)
}

func validateNamespaceLabel(key, value string) error {
	if strings.HasPrefix(key, api.Prefix) || strings.HasPrefix(key, api.NamespaceLabelPrefix) {
		return fmt.Errorf("namespace label %q is the agent's own: use another key", key)
	}
	if problems := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)); len(problems) > 0 {
		return fmt.Errorf("namespace label %q=%q is not valid: %s", key, value, problems[0])
	}
	return nil
}

func validateServiceAccount(upstream, cluster string) error {
	namespace, name, _ := strings.Cut(upstream, "/")
	problems := slices.Concat(
		validation.IsDNS1123Label(namespace),
		validation.IsDNS1123Subdomain(name),
		validation.IsDNS1123Subdomain(cluster),
	)
	if len(problems) > 0 {
		return fmt.Errorf("cannot map ServiceAccount %q to %q: map an upstream namespace/name to a name in the cluster", upstream, cluster)
	}
	return nil
}

func validateItems[T any](items []T, validate func(T) error) error {
	for i, item := range items {
		if err := validate(item); err != nil {
			return atIndex(i, err)
		}
	}
	return nil
}

// validateEach goes in order, so that the same settings always give the same error.
func validateEach[T any](m map[string]T, validate func(key string, value T) error) error {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if err := validate(key, m[key]); err != nil {
			return at(key, err)
		}
	}
	return nil
}

func oneOf(setting, value string, allowed ...string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s %q is unknown: %s", setting, value, suggest(value, allowed))
}
