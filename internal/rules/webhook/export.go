package webhook

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kcp-syncer/syncer/internal/api"
)

// For a kind from an APIBinding, kcp calls the hooks of the export's workspace. So an export has one hook for all workspaces
// and clusters, and the gateway passes each call on to the agents of the object's workspace.

const exportPrefix = "/kcp-syncer/export/"

// ExportHook is where kcp calls it.
type ExportHook struct {
	Gateway
	// Secret is known only in the export's workspace. Agents get its Key, from which none of them can make a call for another.
	Secret string
}

// ExportHookName names the configuration of an export.
func ExportHookName(export string) string { return api.ReservedPrefix + "export-" + export }

// ExportHookOf reads that configuration, which may be nil.
func ExportHookOf(c *Configuration) ExportHook {
	for _, hook := range hooksOf(c) {
		if base, secret, found := strings.Cut(ptr.Deref(hook.ClientConfig.URL, ""), exportPrefix); found {
			return ExportHook{Gateway{base, hook.ClientConfig.CABundle}, secret}
		}
	}
	return ExportHook{}
}

// ParseExportPath reads a path at the gateway.
func ParseExportPath(path string) (_ ExportHook, ok bool) {
	secret, ok := strings.CutPrefix(path, exportPrefix)
	return ExportHook{Secret: secret}, ok
}

// Key is the value of api.AnnotationExportKey.
func (h ExportHook) Key() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(h.Secret))) }

// Configuration covers some resources. The agents' names differ in each workspace, so it knows their writes by the field
// manager. Whoever borrows that hears of a refusal only later, by an Event.
func (h ExportHook) Configuration(export metav1.OwnerReference, resources []schema.GroupResource) *Configuration {
	return &Configuration{
		TypeMeta:   validating,
		ObjectMeta: metav1.ObjectMeta{Name: ExportHookName(export.Name), OwnerReferences: []metav1.OwnerReference{export}},
		Webhooks:   []Hook{judging("clusters."+api.Group, h.URL+exportPrefix+h.Secret, h.CA, unsigned, resources)},
	}
}

// WorkspaceOf returns the one in which a write is made. It prefers the stored object, whose mark no user has written.
func WorkspaceOf(request *reviewv1.AdmissionRequest) logicalcluster.Name {
	var o *metav1.PartialObjectMetadata
	if _ = json.Unmarshal(request.OldObject.Raw, &o); o == nil { // A creation has none.
		_ = json.Unmarshal(request.Object.Raw, &o)
	}
	if o == nil {
		return ""
	}
	return logicalcluster.From(o)
}

// Skipped says which hooks of a configuration, which may be nil, ask for resources that are bound. It is empty if none does.
func Skipped(c *Configuration, bound []schema.GroupResource) string {
	var sentences []string
	for _, hook := range hooksOf(c) {
		var missed []string
		for _, resource := range bound {
			if slices.ContainsFunc(hook.Rules, func(rule admissionv1.RuleWithOperations) bool { return covers(rule.Rule, resource) }) {
				missed = append(missed, resource.String())
			}
		}
		if slices.Sort(missed); missed != nil {
			sentences = append(sentences, fmt.Sprintf("the webhook %s is not called for %s", hook.Name, strings.Join(missed, ", ")))
		}
	}
	if sentences == nil {
		return ""
	}
	return "kcp calls only the hooks of an APIExport's workspace for its kinds, so " + strings.Join(sentences, "; ")
}

func covers(rule admissionv1.Rule, resource schema.GroupResource) bool {
	return names(rule.APIGroups, resource.Group) && slices.ContainsFunc(rule.Resources, func(pattern string) bool {
		name, _, _ := strings.Cut(pattern, "/")
		return names([]string{name}, resource.Resource)
	})
}
