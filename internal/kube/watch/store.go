package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
)

// ErrNotListed is a Store's error until a list has succeeded.
var ErrNotListed = errors.New("not listed yet")

// Config says what a Store watches, and what it keeps.
type Config struct {
	Endpoint
	// MetadataOnly asks the server for no more, whatever Trim says. Of what is Put, it keeps the content unless that is Large.
	MetadataOnly bool
	// Selector is a label selector, whose keys must be among the Marks. New panics if it is malformed.
	Selector string
	// Scopes limits the store to some namespaces or names, each with a watch of its own. Nil means all.
	Scopes []Scope
	// Partition names the Part to which an object belongs. Without it, the Store is one part.
	Partition func(namespace, name string) string
	// Note returns an object's Notes, before it is trimmed.
	Note func(*Object) []string
	// Trim turns an object that arrives into what is cached. The default keeps all.
	Trim func(*Object) *Object
	// Recovery is that of the server, if it has one. AlwaysList keeps a watch from resuming, where late events would pass for new.
	Recovery   *Recovery
	AlwaysList bool
}

// Scope is a namespace, or the name of one cluster-scoped object. The zero Scope is everything.
type Scope struct{ Namespace, Name string }

func (s Scope) covers(namespace, name string) bool {
	return (s.Namespace == "" || s.Namespace == namespace) && (s.Name == "" || s.Name == name)
}

// Change is one object's. Before or After is nil where it is absent.
type Change struct {
	Before, After *Object
	// Listed says that a list showed it. What a list lacks may not have been deleted: the server may have been restored.
	Listed bool
	// Answered says that the answer to a request showed it. Unlike a watch, that can skip states.
	Answered bool
}

// Latest returns the last state that the object had.
func (c Change) Latest() *Object { return cmp.Or(c.After, c.Before) }

// CameOrWent reports whether the name now stands for another object, or for none.
func (c Change) CameOrWent() bool {
	return c.Before == nil || c.After == nil || c.Before.UID != c.After.UID
}

// Store caches one resource of one server, or shows one part of such a cache.
type Store struct {
	*shared
	part *part
}

// shared is what the parts of a cache have in common.
type shared struct {
	config   Config
	selector labels.Selector
	feeds    []*feed
	lists    Listeners[error]
	// changes are those of all parts.
	changes Listeners[Change]

	mu    sync.RWMutex
	parts map[string]*part
}

type part struct {
	name    string
	objects map[string]map[string]*Object // by namespace, then name
	changes Listeners[Change]
	// shown keeps an empty part, since a Store refers to it.
	shown bool
}

// New returns an empty Store, which Start fills.
func New(config Config) Store {
	if config.MetadataOnly {
		config.Trim = (*Object).Metadata
	} else if config.Trim == nil {
		config.Trim = func(o *Object) *Object { return o }
	}
	if config.Scopes == nil {
		config.Scopes = []Scope{{}}
	}
	if config.Partition == nil {
		config.Partition = func(_, _ string) string { return "" }
	}
	selector, err := labels.Parse(config.Selector)
	if err != nil {
		panic(err)
	}
	s := &shared{config: config, selector: selector, parts: map[string]*part{}}
	for _, scope := range config.Scopes {
		s.feeds = append(s.feeds, &feed{store: s, scope: scope, err: ErrNotListed})
	}
	return Store{shared: s}.Part("")
}

// Part returns a Store that has only the objects of one partition.
func (s Store) Part(name string) Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.part = s.ensurePart(name)
	s.part.shown = true
	return s
}

// Covers reports whether an object of that name would be in this part.
func (s Store) Covers(namespace, name string) bool {
	return s.config.Partition(namespace, name) == s.part.name
}

// Start keeps all parts current until the context ends.
func (s Store) Start(ctx context.Context) {
	for _, f := range s.feeds {
		go f.run(ctx)
	}
}

// OnChange calls the listeners for each object that is there, and then after each change until the context ends.
func (s Store) OnChange(ctx context.Context, listeners ...func(Change)) {
	s.part.changes.Add(ctx, listeners...)
	for _, o := range s.All() {
		for _, listener := range listeners {
			listener(Change{After: o, Listed: true})
		}
	}
}

// OnAnyChange calls a listener after each change to any part, until the context ends.
func (s Store) OnAnyChange(ctx context.Context, listener func(Change)) { s.changes.Add(ctx, listener) }

// Everything returns the objects of all parts, in no order.
func (s Store) Everything() (all []*Object) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, p := range s.parts {
		for _, objects := range p.objects {
			all = slices.AppendSeq(all, maps.Values(objects))
		}
	}
	return all
}

// OnList calls the listeners after each attempt to list or to resume, and when a watch cannot be opened.
func (s Store) OnList(ctx context.Context, listeners ...func(error)) { s.lists.Add(ctx, listeners...) }

// Listed returns nil once the store has listed the namespace, so that it may be asked what is absent. Until then
// it returns ErrNotListed, with the last attempt's error.
func (s Store) Listed(namespace string) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, f := range s.feeds {
		switch {
		case f.version != "" || f.scope.Namespace != "" && f.scope.Namespace != namespace:
		case errors.Is(f.err, ErrNotListed):
			return f.err
		default:
			return fmt.Errorf("%w: %w", ErrNotListed, f.err)
		}
	}
	return nil
}

// Err says why the store may be out of date, in a namespace that is not excused.
func (s Store) Err(excused func(namespace string) bool) error {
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
func (s Store) Get(namespace, name string) *Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.part.objects[namespace][name]
}

// In returns the objects of one namespace, in no order.
func (s Store) In(namespace string) []*Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.part.objects[namespace]))
}

// All returns every object, in no order.
func (s Store) All() []*Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var all []*Object
	for _, objects := range s.part.objects {
		all = slices.AppendSeq(all, maps.Values(objects))
	}
	return all
}

// Put takes the result of a read or write as it is, unless the watch has passed it: the object may be gone by then.
func (s Store) Put(o *Object) {
	if !s.selector.Matches(markedLabels{o}) {
		return // The watch would never report its end.
	}
	if o.Whole() {
		s.note(o)
	}
	if s.config.MetadataOnly && o.Large() {
		o = o.Metadata()
	}
	s.mu.Lock()
	before := s.get(o)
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
		s.notify(Change{Before: before, After: o, Answered: true})
	}
}
