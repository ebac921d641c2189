package install

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/deploy/chart"
	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

const podSecurityLabel = "pod-security.kubernetes.io/enforce"

// Objects returns what runs the agent, in an order in which it can be applied. The chart's templates/agent.yaml does the
// same for Helm.
func (a *Agent) Objects(needs rights.Needs) ([]*unstructured.Unstructured, error) {
	needs.LeaderElect, needs.CredentialsDir = true, credentialsDir // The Pod's arguments set these.
	rules, rulesErr := needs.Cluster()
	files, filesErr := a.ConfigFiles()
	defaults, defaultsErr := chartDefaults()
	if err := errors.Join(rulesErr, filesErr, defaultsErr); err != nil {
		return nil, err
	}

	v := a.variables()
	v["agentNamespaceLabels"] = a.agentNamespaceLabels()
	v["replicas"], v["resources"], v["priorityClassName"] = defaults["replicas"], defaults["resources"], defaults["priorityClassName"]
	v["configFiles"] = files
	v["configChecksum"] = fmt.Sprintf("%x", sha256.Sum256([]byte(files[SettingsFile])))
	v["configAnnotations"] = map[string]string{api.AnnotationNameServer: strconv.FormatBool(a.NameServer)}
	v["ownRules"] = rules.Own
	manifests := []string{"agent-namespace.yaml", "account.yaml"}
	if a.ExistingNamespaces {
		v["clusterRules"], v["namespacedRules"] = rules.Global, rules.Namespaced
		manifests = append(manifests, "narrow-role.yaml")
	} else {
		v["clusterRules"] = slices.Concat(rules.Global, rules.Namespaced)
	}
	if a.HasNameServer() {
		v["nameServerLabels"] = map[string]string{api.LabelDNS: api.SharedDNS(a.SyncTargetName)}
		v["clusterDomain"], v["dnsPassthrough"] = a.ClusterDomain, strings.Join(a.DNSPassthrough, ",")
		manifests = append(manifests, "name-server.yaml")
	}
	return readManifests(v, append(manifests, "agent.yaml")...)
}

// agentNamespaceLabels enforces nothing in a namespace of the operator's choice, where other Pods may run.
func (a *Agent) agentNamespaceLabels() map[string]string {
	if a.AgentNamespace != config.Default().AgentNamespace {
		return map[string]string{}
	}
	return map[string]string{podSecurityLabel: "restricted"}
}

// WorkspaceObjects returns what the agent needs to serve one workspace, whose namespaces are named by mapper. A credential
// without a kubeconfig is left out, so that its Secret stays as it is. The chart's templates/workspaces.yaml does the same
// for Helm.
func (a *Agent) WorkspaceObjects(c Credential, mapper origin.Mapper) ([]*unstructured.Unstructured, error) {
	v := a.variables()
	v["origin"], v["logicalCluster"] = c.Origin, c.LogicalCluster
	objects, err := a.existingNamespaces(v, mapper)
	if err != nil || c.Kubeconfig == "" {
		return objects, err
	}
	v["kubeconfigBase64"], v["registeredAt"] = base64.StdEncoding.EncodeToString([]byte(c.Kubeconfig)), c.RegisteredAt
	secret, err := readManifests(v, "workspace-credential.yaml")
	// The credential is last, because it starts the syncing.
	return append(objects, secret...), err
}

// HomeObjects returns what gives the agent its home. The chart's templates/home.yaml does the same for Helm.
func (a *Agent) HomeObjects(kubeconfig string) ([]*unstructured.Unstructured, error) {
	v := a.variables()
	v["kubeconfigBase64"] = base64.StdEncoding.EncodeToString([]byte(kubeconfig))
	return readManifests(v, "home-credential.yaml")
}

// existingNamespaces returns the namespaces that a narrowed agent may not make, and its roles in them.
func (a *Agent) existingNamespaces(v chart.Variables, mapper origin.Mapper) (objects []*unstructured.Unstructured, _ error) {
	if !a.ExistingNamespaces {
		return nil, nil
	}
	policy := a.WithDefaults(a.Policy(mapper.Origin))
	v["namespaceLabels"] = labels.Merge(policy.NamespaceLabels, labels.Set{podSecurityLabel: policy.PodSecurityLevel, api.LabelOrigin: mapper.Origin})
	needs := rights.Needs{Options: a.Options}
	for _, name := range a.Namespaces {
		needs.Mapped = append(needs.Mapped, mapper.Map(name))
		v["upstreamNamespace"], v["mappedNamespace"] = name, mapper.Map(name)
		namespace, err := readManifests(v, "workspace-namespace.yaml", "workspace-default-account.yaml")
		if err != nil {
			return nil, err
		}
		objects = append(objects, namespace...)
	}
	rules, err := needs.Cluster()
	if err != nil {
		return nil, err
	}
	v["workspaceRules"] = rules.Workspace
	role, err := readManifests(v, "workspace-role.yaml")
	return append(objects, role...), err
}

// variables returns those that every manifest may use.
func (a *Agent) variables() chart.Variables {
	return chart.Variables{
		"target": a.SyncTargetName, "name": api.InstallName(a.SyncTargetName), "namespace": a.AgentNamespace,
		"labels": Labels(a.SyncTargetName), "image": a.Image,
	}
}

func chartDefaults() (values chart.Variables, _ error) {
	text, err := chart.Read("values.yaml", nil)
	if err != nil {
		return nil, err
	}
	err = yaml.Unmarshal(text, &values)
	return values, err
}

// readManifests returns the objects in some files of the chart's folder manifests.
func readManifests(v chart.Variables, files ...string) (objects []*unstructured.Unstructured, _ error) {
	for _, file := range files {
		text, err := chart.Read("manifests/"+file, v)
		if err != nil {
			return nil, err
		}
		documents := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(text))
		for {
			object := &unstructured.Unstructured{}
			err := documents.Decode(object)
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, fmt.Errorf("the chart's manifest %s: %w", file, err)
			}
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// YAML returns objects as a stream of documents.
func YAML(objects []*unstructured.Unstructured) ([]byte, error) {
	var documents [][]byte
	for _, o := range objects {
		document, err := yaml.Marshal(o.Object)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return bytes.Join(documents, []byte("---\n")), nil
}
