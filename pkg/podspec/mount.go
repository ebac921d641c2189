package podspec

import (
	"path"
	"slices"
	"strings"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

const identityVolume = api.ReservedPrefix + "identity"

// mountIdentity does with upstream's token what the cluster's admission would have done with its own.
// Like that, it leaves ephemeral containers alone.
func (r *rewriter) mountIdentity() {
	wanted := r.automounts() && r.Mount
	r.spec.fields["automountServiceAccountToken"] = false
	if !wanted {
		return
	}
	takers := slices.DeleteFunc(slices.Concat(r.spec.list("initContainers"), r.spec.list("containers")), mountsStandardPath)
	for _, container := range takers {
		container.add("volumeMounts", map[string]any{"name": identityVolume, "mountPath": kubeconfig.MountPath, "readOnly": true})
	}
	if len(takers) > 0 {
		r.spec.add("volumes", map[string]any{"name": identityVolume, "secret": map[string]any{"secretName": r.tokenSecret("")}})
	}
}

func (r *rewriter) automounts() bool {
	if r.spec.has("automountServiceAccountToken") {
		return r.spec.flag("automountServiceAccountToken")
	}
	return r.AccountAutomount == nil || *r.AccountAutomount
}

// mountsStandardPath knows that /var/run is a link to /run in nearly every image. A mount above or below
// the path does not count: the kubelet nests volumes, as it does with the cluster's own token.
func mountsStandardPath(container *object) bool {
	return slices.ContainsFunc(container.list("volumeMounts"), func(mount *object) bool {
		at := path.Join("/", mount.text("mountPath"))
		return at == kubeconfig.MountPath || at == strings.TrimPrefix(kubeconfig.MountPath, "/var")
	})
}

func mountsIdentity(container *object) bool {
	return slices.ContainsFunc(container.list("volumeMounts"), func(mount *object) bool {
		return mount.text("name") == identityVolume
	})
}
