package syncer

import "testing"

func TestOriginsExcludeOthersOnceAllAreKnown(t *testing.T) {
	var o origins
	expect := func(when string, ours, theirs bool) {
		t.Helper()
		if o.mayInclude("ours") != ours || o.mayInclude("theirs") != theirs || o.mayInclude("") {
			t.Errorf("%s: the origins are %v, want ours %t and theirs %t", when, o.users, ours, theirs)
		}
	}
	first, second := &connection{}, &connection{}
	o.set(first, "ours")
	o.set(second, "")
	expect("while a workspace has not answered", true, true)
	o.set(second, "ours too")
	expect("after that", true, false)
	o.remove(first)
	o.remove(second)
	expect("with no workspace", false, false)
}
