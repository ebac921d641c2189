// Package mailbox describes a cluster's Namespace in its home. onboard leaves a Secret there for each workspace, and only that
// cluster's agent may read those.
package mailbox

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

const secretPrefix, tokenKey = "workspace-", "token"

// OfferKey holds the offer in a ConfigMap that api.OfferName names.
const OfferKey = "offer.json.gz"

// Heartbeat reads the annotation of the agent's ConfigMap api.HeartbeatName. What cannot be read is no heartbeat.
func Heartbeat(annotation string) (status api.SyncTargetStatus) {
	_ = json.Unmarshal([]byte(annotation), &status)
	return status
}

// Namespace names that of a target.
func Namespace(target string) string {
	return origin.Fit(api.ReservedPrefix+"cluster-"+target, validation.DNS1123LabelMaxLength)
}

// SecretName names the Secret of a workspace.
func SecretName(logicalCluster string) string { return secretPrefix + logicalCluster }

// LogicalCluster is the way back from SecretName.
func LogicalCluster(secret string) string { return strings.TrimPrefix(secret, secretPrefix) }

// Entry is the content of one workspace's Secret.
type Entry struct {
	LogicalCluster string
	// Path is the workspace's, and Under the path below which onboard has found it.
	Path, Under string
	// Token is the agent's for the workspace.
	Token string
	// Unselected says that the workspace is to be drained, since the home no longer selects it.
	Unselected bool
	// Deleted is empty for as long as the agent is to serve the workspace.
	Deleted string
}

// Live reports whether there is an entry, and its workspace has not been deleted. It takes nil.
func (e *Entry) Live() bool { return e != nil && e.Deleted == "" }

// Read returns the entry in a Secret.
func Read(s *corev1.Secret) *Entry {
	return &Entry{
		LogicalCluster: LogicalCluster(s.Name), Token: string(s.Data[tokenKey]), Unselected: s.Annotations[api.AnnotationUnselected] != "",
		Path: s.Annotations[api.AnnotationPath], Under: s.Annotations[api.AnnotationUnder], Deleted: s.Annotations[api.AnnotationDeleted],
	}
}

// Secret returns the entry as it is stored for a target.
func (e Entry) Secret(target string) *corev1.Secret {
	s := &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: Namespace(target), Name: SecretName(e.LogicalCluster), Labels: map[string]string{api.LabelCredential: target},
			Annotations: map[string]string{api.AnnotationPath: e.Path, api.AnnotationUnder: e.Under},
		},
	}
	if e.Unselected {
		s.Annotations[api.AnnotationUnselected] = "true"
	}
	if e.Deleted != "" {
		s.Annotations[api.AnnotationDeleted] = e.Deleted
	} else {
		s.Data = map[string][]byte{tokenKey: []byte(e.Token)}
	}
	return s
}
