package grant

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

var accounts = corev1.SchemeGroupVersion.WithResource(kinds.ServiceAccounts)

// placeholderUID stands for that of a SyncTarget which a dry run has not made.
const placeholderUID = "UID"

// accountName names the agent's ServiceAccount. With --service-account-lookup=false, kcp knows a token by that name
// alone, so the name has the SyncTarget's UID, and no later SyncTarget uses it again.
//
// The first release made accounts with no UID in the name, and an installed agent's token may be for one. Such an account
// stays for as long as its own SyncTarget does. plainOwners are its owners.
func accountName(target string, uid types.UID, plainOwners []metav1.OwnerReference) string {
	if ownedBy(plainOwners, uid) {
		return api.InstallName(target)
	}
	return api.InstallName(target) + "-" + string(uid)
}

// isAccountOf reports whether accountName may have given the name to any SyncTarget that was called so.
func isAccountOf(target, name string) bool {
	const uidLength = 36
	uid, suffixed := strings.CutPrefix(name, api.InstallName(target)+"-")
	return name == api.InstallName(target) || suffixed && len(uid) == uidLength
}

func ownedBy(owners []metav1.OwnerReference, uid types.UID) bool {
	return slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return owner.UID == uid })
}

// AccountOf returns the name of the agent's ServiceAccount for a SyncTarget that is staying.
func (w Workspace) AccountOf(ctx context.Context, target metav1.Object) (string, error) {
	if target.GetDeletionTimestamp() != nil {
		return "", errDeleting(api.SyncTargetKind + " " + target.GetName())
	}
	return w.findAccount(ctx, target.GetName(), target.GetUID())
}

func (w Workspace) findAccount(ctx context.Context, target string, uid types.UID) (string, error) {
	plain, err := w.Metadata.Resource(accounts).Namespace(api.AgentsNamespace).Get(ctx, api.InstallName(target), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return accountName(target, uid, nil), nil
	} else if err != nil {
		return "", err
	}
	return accountName(target, uid, plain.OwnerReferences), nil
}

// ForeseeAccount is AccountOf for a SyncTarget that may not exist.
func (w Workspace) ForeseeAccount(ctx context.Context, target string) (string, error) {
	found, err := w.Metadata.Resource(api.SyncTargets).Get(ctx, target, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return accountName(target, placeholderUID, nil), nil
	} else if err != nil {
		return "", err
	}
	return w.findAccount(ctx, target, found.UID)
}
