package watch

import (
	"fmt"
	"slices"
	"testing"
)

// TestWritesAndEventsInAnyOrder plays a store's inputs by hand. The steps are: list, event, delete and put
// at a resource version; an empty list has no object at all.
func TestWritesAndEventsInAnyOrder(t *testing.T) {
	type step struct{ do, version string }
	for name, c := range map[string]struct {
		steps   []step
		want    string
		changes int
	}{
		"a write shows before its event":  {[]step{{"list", "8"}, {"put", "10"}, {"event", "9"}, {"event", "10"}}, "10", 2},
		"a late answer revives nothing":   {[]step{{"list", "8"}, {"event", "9"}, {"delete", "10"}, {"put", "9"}}, "", 3},
		"an old deletion spares the next": {[]step{{"list", "8"}, {"put", "11"}, {"delete", "9"}}, "11", 2},
		"a restored server is believed":   {[]step{{"list", "80"}, {"list", "8"}, {"event", "9"}}, "9", 3},
		"a list shows what went":          {[]step{{"list", "8"}, {"empty", "12"}}, "", 2},
		"nothing is kept before a list":   {[]step{{"put", "8"}}, "", 0},
	} {
		changes := 0
		s := New(Config{})
		s.OnChange(t.Context(), func(Change) { changes++ })
		for _, st := range c.steps {
			obj := &Object{Namespace: "n", Name: "o", ResourceVersion: st.version}
			switch f := s.feeds[0]; st.do {
			case "list":
				f.replace([]*Object{obj}, st.version)
			case "empty":
				f.replace(nil, st.version)
			case "event":
				f.update(obj)
			case "delete":
				f.delete(obj)
			case "put":
				s.Put(obj)
			}
		}
		got := ""
		if o := s.Get("n", "o"); o != nil {
			got = o.ResourceVersion
		}
		if got != c.want || changes != c.changes {
			t.Errorf("%s: version %q after %d changes, want %q after %d", name, got, changes, c.want, c.changes)
		}
	}
}

func TestPartSeesOnlyItsOwnObjects(t *testing.T) {
	s := New(Config{Partition: func(namespace, _ string) string { return namespace[:1] }})
	part, feed := s.Part("a"), s.feeds[0]
	object := func(namespace, version string) *Object {
		return &Object{Namespace: namespace, Name: "o", ResourceVersion: version}
	}
	feed.replace([]*Object{object("a1", "1"), object("b1", "2")}, "2")
	var seen []string
	part.OnChange(t.Context(), func(c Change) {
		seen = append(seen, fmt.Sprint(c.Latest().Namespace, " ", c.After != nil, " ", c.Listed))
	})
	feed.update(object("b2", "3"))
	feed.update(object("a2", "4"))
	if len(part.All()) != 2 || part.Get("b1", "o") != nil || part.Covers("b1", "o") {
		t.Errorf("the part has %d objects, or a stranger's", len(part.All()))
	}
	feed.delete(object("a2", "5"))
	feed.replace(nil, "6")
	if want := []string{"a1 true true", "a2 true false", "a2 false false", "a1 false true"}; !slices.Equal(seen, want) {
		t.Errorf("it saw %q, want %q", seen, want)
	}
}
