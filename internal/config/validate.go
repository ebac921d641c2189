package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// minTokenLifetime is the least that TokenRequest accepts.
const minTokenLifetime = 10 * time.Minute

var (
	podSecurityLevels = []string{"privileged", "baseline", "restricted"}
	identities        = []string{"upstream", "kubeconfig", "none", "cluster"}
	originPattern     = regexp.MustCompile(`^[0-9a-z]{8}$`)

	errSameMapping = errors.New("--namespace-mapping=same serves one workspace only, " +
		"since two would share their namespaces: use suffix, or give one workspace")
	errSingleKubeconfig = errors.New("--from-context and --from-cluster need exactly one --from-kubeconfig, " +
		"and that a file: drop them, and set the context and workspace in each kubeconfig")
)

// Validate returns the first mistake in the settings, as one line with its remedy. It reads no file, so
// what depends on a folder's contents is left to ListWorkspaces.
func (o Options) Validate() error {
	return cmp.Or(
		o.validateSources(),
		validateTargetName(o.SyncTargetName),
		o.validateResources(),
		oneOf("--namespace-mapping", o.NamespaceMapping, MappingSuffix, MappingSame),
		oneOf("--pod-security-level", o.PodSecurityLevel, podSecurityLevels...),
		validateWorkloadServer(o.WorkloadServer),
		o.validateLimits(),
		validateWorkspaces(o.Workspaces),
	)
}

func (o Options) validateSources() error {
	switch {
	case len(o.FromKubeconfig) == 0 && len(o.Workspaces) == 0:
		return errors.New("no workspace to serve: set --from-kubeconfig to a kubeconfig for kcp, or a folder of them")
	case slices.Contains(o.FromKubeconfig, ""):
		return errors.New("--from-kubeconfig is empty: set it to a kubeconfig for kcp, or a folder of them")
	case o.overridesKubeconfig() && len(o.FromKubeconfig) != 1:
		return errSingleKubeconfig
	case o.NamespaceMapping == MappingSame && max(len(o.FromKubeconfig), len(o.Workspaces)) > 1:
		return errSameMapping
	}
	return validateWorkspacePath("--from-cluster", o.FromCluster)
}

func (o Options) overridesKubeconfig() bool { return o.FromContext != "" || o.FromCluster != "" }

func validateTargetName(name string) error {
	if name == "" {
		return errors.New("this cluster has no name: set --sync-target-name, for example to east")
	}
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("--sync-target-name %q is not a DNS label: "+
			"use up to 63 lower-case letters, digits and inner hyphens, such as us-east-1", name)
	}
	return nil
}

func (o Options) validateResources() error {
	if len(o.Resources) == 0 && len(o.Kinds) == 0 {
		return errors.New("nothing to sync: name a resource in --resources, or drop that flag for the defaults")
	}
	if slices.ContainsFunc(o.Resources, isBlank) {
		return errors.New("--resources has an empty name: remove the stray comma")
	}
	for _, kind := range o.Kinds {
		if err := kind.validate(); err != nil {
			return err
		}
	}
	return nil
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }

func (k Kind) validate() error {
	if isBlank(k.Resource) {
		return errors.New("a kind has no resource: name one, such as rollouts.argoproj.io")
	}
	for _, path := range slices.Concat(k.PodSpecPaths, k.RemovePodSpecPaths, k.ClusterOwnedFields) {
		if _, err := podspec.ParsePath(path); err != nil {
			return fmt.Errorf("resource %q: %w", k.Resource, err)
		}
	}
	return oneOf(fmt.Sprintf("resource %q: identity", k.Resource), cmp.Or(k.Identity, identities[0]), identities...)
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
		return fmt.Errorf("--token-lifetime %s is less than kcp grants: use 10m or more", o.TokenLifetime.Duration)
	case o.OrphanGrace.Duration < 0:
		return fmt.Errorf("--orphan-grace %s is negative: use 0s or more", o.OrphanGrace.Duration)
	case o.OrphanLimit < 0:
		return fmt.Errorf("--orphan-limit %d is negative: use 0 or more", o.OrphanLimit)
	case !(o.QPS >= 0): // NaN too
		return fmt.Errorf("--qps %v is not a rate: use a positive number, or 0 for no limit", o.QPS)
	case o.QPS > 0 && o.Burst < 1:
		return fmt.Errorf("--burst %d lets no request through: use 1 or more", o.Burst)
	case o.Workers < 1:
		return fmt.Errorf("--workers %d would sync nothing: use 1 or more", o.Workers)
	}
	return nil
}

func validateWorkspaces(workspaces []Workspace) error {
	listed := map[string]bool{}
	byOrigin := map[string]Workspace{}
	for _, w := range workspaces {
		if w.Kubeconfig == "" {
			return errors.New("a workspace has no kubeconfig: name its file")
		}
		if err := w.validate(); err != nil {
			return fmt.Errorf("workspace %s: %w", w, err)
		}
		w.Kubeconfig = filepath.Clean(w.Kubeconfig)
		if listed[w.String()] {
			return fmt.Errorf("workspace %s is listed twice: merge the two entries", w)
		}
		if other, taken := byOrigin[w.Origin]; taken && w.Origin != "" {
			return fmt.Errorf("workspaces %s and %s would share their copies, as both have origin %s: "+
				"take it off one of them", other, w, w.Origin)
		}
		listed[w.String()], byOrigin[w.Origin] = true, w
	}
	return nil
}

func (w Workspace) validate() error {
	if w.Origin != "" && !originPattern.MatchString(w.Origin) {
		return fmt.Errorf("origin %q is not 8 digits or lower-case letters: "+
			"copy it from the %s label of a namespace in the cluster", w.Origin, api.LabelOrigin)
	}
	return cmp.Or(
		validateWorkspacePath("path", w.Path),
		oneOf("podSecurityLevel", cmp.Or(w.PodSecurityLevel, podSecurityLevels[0]), podSecurityLevels...),
		validateEach(w.NamespaceLabels, validateNamespaceLabel),
		validateEach(w.ServiceAccounts, validateServiceAccount),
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

// validateEach goes in order, so that the same settings always give the same error.
func validateEach(m map[string]string, validate func(key, value string) error) error {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if err := validate(key, m[key]); err != nil {
			return err
		}
	}
	return nil
}

func oneOf(setting, value string, allowed ...string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s %q is unknown: use one of %s", setting, value, strings.Join(allowed, ", "))
}
