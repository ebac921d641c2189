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

// A workspace has one hook for all its clusters, and the gateway passes each call on to a few agents of the object's workspace.
// For a kind from an APIBinding, kcp calls the hooks of the export's workspace, so an export has such a hook too.

// judgingPrefix is in the URL that released exports have stored.
const judgingPrefix = "/kcp-syncer/export/"

// JudgingHook is where kcp calls either.
type JudgingHook struct {
	Gateway
	// Secret is known only in the hook's workspace. The gateway gives agents its Key, from which none of them can make a call for another.
	Secret string
}

// ExportHookName names the configuration of an export.
func ExportHookName(export string) string { return api.ReservedPrefix + "export-" + export }

// JudgingHookOf reads a configuration, which may be nil.
func JudgingHookOf(c *Configuration) JudgingHook {
	for _, hook := range hooksOf(c) {
		if base, secret, found := strings.Cut(ptr.Deref(hook.ClientConfig.URL, ""), judgingPrefix); found {
			return JudgingHook{Gateway{base, hook.ClientConfig.CABundle}, secret}
		}
	}
	return JudgingHook{}
}

// ParseJudgingPath reads a path at the gateway.
func ParseJudgingPath(path string) (_ JudgingHook, ok bool) {
	secret, ok := strings.CutPrefix(path, judgingPrefix)
	return JudgingHook{Secret: secret}, ok
}

// Key is the value of api.AnnotationExportKey.
func (h JudgingHook) Key() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(h.Secret))) }

// Configuration returns an export's, for some resources.
func (h JudgingHook) Configuration(export metav1.OwnerReference, resources []schema.GroupResource) *Configuration {
	return &Configuration{
		TypeMeta:   validating,
		ObjectMeta: metav1.ObjectMeta{Name: ExportHookName(export.Name), OwnerReferences: []metav1.OwnerReference{export}},
		Webhooks:   []Hook{h.judging(resources)},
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
