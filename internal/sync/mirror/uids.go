package mirror

import (
	"maps"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// uids returns upstream's UIDs for the objects that a child names: itself, its controller, and those that it refers to.
func (b *observer) uids(p *pair) (translate.UIDs, error) {
	uids, err := b.lineage.UIDs(p.Namespace, translate.Referents(p.resource.Kind, p.child.Content))
	if err != nil || len(p.resource.UIDFields) == 0 {
		return uids, err
	}
	if p.facts.Child.Released && p.mirror != nil {
		uids = translate.AppliedUIDs(p.resource.Kind, p.child.Content, workspace.Owned(p.mirror).Extract(p.mirror.Content.Object))
		if uids, err = b.withJobs(p.Namespace, uids); err != nil {
			return nil, err
		}
	}
	if p.owner != nil {
		uids[p.parent.UID] = p.owner.UID
	}
	if uids[p.child.UID] = ""; p.mirror != nil {
		uids[p.child.UID] = p.mirror.UID
	}
	return uids, nil
}

// withJobs adds the UIDs of a namespace's Jobs, any of which a user can name in a Pod's labels to have it adopted.
func (b *observer) withJobs(namespace string, uids translate.UIDs) (translate.UIDs, error) {
	jobs := b.resources.Get(kinds.Jobs)
	if jobs == nil {
		return uids, nil
	}
	var refs []corev1.ObjectReference
	for _, o := range jobs.Cluster.In(namespace) {
		refs = append(refs, corev1.ObjectReference{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: jobs.Served.Kind, Name: o.Name, UID: o.UID})
	}
	found, err := b.lineage.UIDs(namespace, refs)
	all := maps.Clone(uids)
	for cluster, upstream := range found {
		if upstream != "" {
			all[cluster] = upstream
		}
	}
	return all, err
}
