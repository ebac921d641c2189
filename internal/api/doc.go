// Package api declares all that the syncer stores on either server: its labels, annotations, finalizers and
// reserved names, the SyncTarget and the Placement. Users keep these in their clusters, so none of them may ever change.
//
// "make generate" writes the CRDs from the types. The comment on a field becomes its description, and a field is optional
// unless it is marked as required.
//
// +groupName=kcp-syncer.dev
// +versionName=v1alpha1
// +kubebuilder:validation:Optional
package api
