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
	leave, answer := o.hold("ours"), o.hold("")
	expect("while a workspace has not answered", true, true)
	answer()
	expect("after that", true, false)
	leave()
	expect("with no workspace", false, false)
}
