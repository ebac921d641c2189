package defaults

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func volume(v *corev1.VolumeSource) {
	switch {
	case v.Secret != nil:
		fillPointer(&v.Secret.DefaultMode, corev1.SecretVolumeSourceDefaultMode)
	case v.ConfigMap != nil:
		fillPointer(&v.ConfigMap.DefaultMode, corev1.ConfigMapVolumeSourceDefaultMode)
	case v.DownwardAPI != nil:
		fillPointer(&v.DownwardAPI.DefaultMode, corev1.DownwardAPIVolumeSourceDefaultMode)
		downwardFiles(v.DownwardAPI.Items)
	case v.Projected != nil:
		projected(v.Projected)
	case v.HostPath != nil:
		fillPointer(&v.HostPath.Type, corev1.HostPathUnset)
	case v.Image != nil:
		fill(&v.Image.PullPolicy, pullPolicy(v.Image.Reference))
	case v.ISCSI != nil:
		fill(&v.ISCSI.ISCSIInterface, "default")
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		claimSpec(&v.Ephemeral.VolumeClaimTemplate.Spec)
	case ptr.AllPtrFieldsNil(v):
		v.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
}

func projected(v *corev1.ProjectedVolumeSource) {
	fillPointer(&v.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)
	for _, source := range v.Sources {
		if source.DownwardAPI != nil {
			downwardFiles(source.DownwardAPI.Items)
		}
		if source.ServiceAccountToken != nil {
			fillPointer(&source.ServiceAccountToken.ExpirationSeconds, int64(time.Hour/time.Second))
		}
	}
}

func downwardFiles(files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		fieldReference(file.FieldRef)
	}
}

// claim also spells a claim's source in both of its fields. The older field takes only claims and snapshots in the same namespace.
func claim(c *corev1.PersistentVolumeClaim) {
	claimSpec(&c.Spec)
	switch source, ref := c.Spec.DataSource, c.Spec.DataSourceRef; {
	case ref == nil && source != nil && (source.Kind == "PersistentVolumeClaim" || source.Kind == "VolumeSnapshot"):
		c.Spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
	case source == nil && ref != nil && ptr.Deref(ref.Namespace, "") == "":
		c.Spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name}
	}
}

func claimSpec(spec *corev1.PersistentVolumeClaimSpec) {
	fillPointer(&spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	roundUp(spec.Resources.Limits, spec.Resources.Requests)
}
