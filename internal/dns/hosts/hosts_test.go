package hosts

import "testing"

func TestOnlyThePodsOwnNameLosesTheOrigin(t *testing.T) {
	const (
		head = "# Kubernetes-managed hosts file.\n127.0.0.1\tlocalhost\n"
		tail = "\n# Entries added by HostAliases.\n192.0.2.1\tdb.bank-99999999.svc.k8s\n"
	)
	given := head + "10.0.0.7\tdb-0.db.shop-1a2b3c4d.svc.k8s\tdb-0\n" + tail
	want := head + "10.0.0.7\tdb-0.db.shop.svc.k8s\tdb-0\tdb-0.db.shop-1a2b3c4d.svc.k8s\n" + tail
	if got := rewrite(given, "1a2b3c4d"); got != want {
		t.Errorf("the file became:\n%s", got)
	}
}
