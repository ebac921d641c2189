package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
)

// ErrNotListed is a Store's error until its first list has an answer.
var ErrNotListed = errors.New("not listed yet")

// Config says what a Store watches and whom it tells.
type Config struct {
	Endpoint
	// MetadataOnly asks the server for no more, and keeps no content whatever Trim says.
	MetadataOnly bool
	// Selector is a label selector.
	Selector string
	// Scopes limits the store to some namespaces or names, each with a watch of its own. Nil means all.
	Scopes []Scope
	// Trim turns an object that arrives into what is cached. The default keeps all.
	Trim func(*Object) *Object
	// Changed is called after each change, with nil for an object that is absent. It must not block.
	Changed func(before, after *Object)
	// Listed is called after each attempt to list, and when a watch cannot be opened. It must not block.
	Listed func(error)
}

// Scope is a namespace, or the name of one cluster-scoped object. The zero Scope is everything.
type Scope struct{ Namespace, Name string }

func (s Scope) covers(namespace, name string) bool {
	return (s.Namespace == "" || s.Namespace == namespace) && (s.Name == "" || s.Name == name)
}

// Store caches one resource of one server.
type Store struct {
	config Config
	feeds  []*feed

	mu      sync.RWMutex
	objects map[string]map[string]*Object // by namespace, then name
}

// New returns an empty Store, which Start fills.
func New(config Config) *Store {
	if config.MetadataOnly {
		config.Trim = (*Object).Metadata
	} else if config.Trim == nil {
		config.Trim = func(o *Object) *Object { return o }
	}
	if config.Scopes == nil {
		config.Scopes = []Scope{{}}
	}
	s := &Store{config: config, objects: map[string]map[string]*Object{}}
	for _, scope := range config.Scopes {
		s.feeds = append(s.feeds, &feed{store: s, scope: scope, err: ErrNotListed})
	}
	return s
}

// Start keeps the store current until the context ends.
func (s *Store) Start(ctx context.Context) {
	for _, f := range s.feeds {
		go f.run(ctx)
	}
}

// Filled reports whether the store has listed the namespace, so that it may be asked what is absent.
func (s *Store) Filled(namespace string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return !slices.ContainsFunc(s.feeds, func(f *feed) bool {
		return f.version == "" && (f.scope.Namespace == "" || f.scope.Namespace == namespace)
	})
}

// Err says why the store may be out of date, in a namespace that is not excused.
func (s *Store) Err(excused func(namespace string) bool) error {
	for _, f := range s.feeds {
		s.mu.RLock()
		err := f.err
		s.mu.RUnlock()
		if err != nil && (f.scope.Namespace == "" || !excused(f.scope.Namespace)) {
			return err
		}
	}
	return nil
}

// Get returns an object, or nil.
func (s *Store) Get(namespace, name string) *Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.objects[namespace][name]
}

// In returns the objects of one namespace, in no order.
func (s *Store) In(namespace string) []*Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.objects[namespace]))
}

// Namespaces returns those that have objects, in no order.
func (s *Store) Namespaces() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.objects))
}

// All returns every object, in no order.
func (s *Store) All() []*Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var all []*Object
	for _, objects := range s.objects {
		all = slices.AppendSeq(all, maps.Values(objects))
	}
	return all
}

// Put takes the result of a read or write, unless the watch has passed it: the object may be gone by then.
func (s *Store) Put(o *Object) {
	s.mu.Lock()
	before := s.objects[o.Namespace][o.Name]
	same := before != nil && before.ResourceVersion == o.ResourceVersion
	ahead := slices.ContainsFunc(s.feeds, func(f *feed) bool {
		return f.scope.covers(o.Namespace, o.Name) && f.version != "" && newer(o.ResourceVersion, f.version)
	})
	changed := ahead && (before == nil || newer(o.ResourceVersion, before.ResourceVersion))
	if same || changed {
		s.set(o)
	}
	s.mu.Unlock()
	if changed {
		s.notify(before, o)
	}
}

func (s *Store) set(o *Object) {
	if s.objects[o.Namespace] == nil {
		s.objects[o.Namespace] = map[string]*Object{}
	}
	s.objects[o.Namespace][o.Name] = o
}

func (s *Store) remove(o *Object) {
	delete(s.objects[o.Namespace], o.Name)
	if len(s.objects[o.Namespace]) == 0 {
		delete(s.objects, o.Namespace)
	}
}

func (s *Store) notify(before, after *Object) {
	if s.config.Changed != nil {
		s.config.Changed(before, after)
	}
}
