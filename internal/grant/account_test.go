package grant

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

const (
	presentUID = "11111111-1111-1111-1111-111111111111"
	earlierUID = "22222222-2222-2222-2222-222222222222"
	plain      = "kcp-syncer-east"
	present    = plain + "-" + presentUID
	earlier    = plain + "-" + earlierUID
)

func owners(uid types.UID) []metav1.OwnerReference {
	if uid == "" {
		return nil
	}
	return []metav1.OwnerReference{{APIVersion: api.GroupVersion.String(), Kind: api.SyncTargetKind, Name: "east", UID: uid}}
}

func TestAccountName(t *testing.T) {
	for plainOwner, want := range map[types.UID]string{"": present, earlierUID: present, presentUID: plain} {
		if got := accountName("east", presentUID, owners(plainOwner)); got != want {
			t.Errorf("where %q owns the account with no UID: got %s, want %s", plainOwner, got, want)
		}
	}
}

func TestStandingOfBindings(t *testing.T) {
	needs := rights.Needs{Options: config.Options{SyncTargetName: "east", Namespaces: []string{"shop"}}, Account: present}
	everywhere, own := rbacv1.RoleRef{Kind: "ClusterRole", Name: plain}, rbacv1.RoleRef{Kind: "Role", Name: plain}
	namespaced := rbacv1.RoleRef{Kind: "ClusterRole", Name: plain + ":namespaced"}
	for name, c := range map[string]struct {
		namespace string
		role      rbacv1.RoleRef
		account   string
		owner     types.UID
		want      standing
	}{
		"the present one":                      {"", everywhere, present, presentUID, harmless},
		"the present right to renew":           {"kcp-syncer", own, present, presentUID, harmless},
		"in a served namespace":                {"shop", namespaced, present, presentUID, harmless},
		"in a namespace off the list":          {"stall", namespaced, present, presentUID, dropped},
		"the user's, for the present account":  {"stall", namespaced, present, "", harmless},
		"an earlier SyncTarget's":              {"", everywhere, earlier, earlierUID, stale},
		"an earlier right to renew":            {"kcp-syncer", own, earlier, earlierUID, stale},
		"the release's, in a served namespace": {"shop", namespaced, plain, earlierUID, stale},
		"of an account that was deleted":       {"", everywhere, plain, presentUID, stale},
		"the user's, for an earlier account":   {"stall", namespaced, plain, "", usersStale},
		"of the user's ClusterRole":            {"shop", rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}, earlier, "", harmless},
		"of the user's Role":                   {"shop", own, earlier, "", harmless},
		"for a target with a longer name":      {"", everywhere, plain + "-2-" + earlierUID, "", harmless},
	} {
		binding := rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: plain, OwnerReferences: owners(c.owner)},
			RoleRef:    c.role, Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: "kcp-syncer", Name: c.account}},
		}
		if got := standingOf(binding, needs); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
