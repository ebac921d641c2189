package fieldset

import "slices"

// items are the owned entries of a list that is a map, indexed so that long lists take linear time.
type items struct {
	names   []string // of the fields that make up a key
	all     []*item
	byField map[keyField][]*item
}

type item struct {
	*node
	key map[string]any
}

type keyField struct {
	name  string
	token any
}

func (s *items) add(it *item) {
	s.all = append(s.all, it)
	for name, value := range it.key {
		if !slices.Contains(s.names, name) {
			s.names = append(s.names, name)
		}
		f := keyField{name, token(value)}
		s.byField[f] = append(s.byField[f], it)
	}
}

// find returns the node of a list's element, or nil if it is not owned.
func (s *items) find(element any) *node {
	fields, ok := element.(map[string]any)
	if s == nil || !ok {
		return nil
	}
	for _, it := range s.candidates(fields) {
		if it.matches(fields) {
			return it.node
		}
	}
	return nil
}

func (s *items) candidates(fields map[string]any) []*item {
	fewest := s.all
	for _, name := range s.names {
		if fields[name] == nil {
			continue
		}
		if some := s.byField[keyField{name, token(fields[name])}]; len(some) < len(fewest) {
			fewest = some
		}
	}
	return fewest
}

// matches lets an element leave out a field of the key if the server filled that in, as it does a port's
// protocol. Such a field is in the key, but is not owned.
func (it *item) matches(fields map[string]any) bool {
	for name, want := range it.key {
		got, given := fields[name]
		if given && token(got) != token(want) || !given && it.field(name) != nil {
			return false
		}
	}
	return true
}
