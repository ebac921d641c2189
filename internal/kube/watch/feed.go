package watch

// feed fills one scope of a Store.
type feed struct {
	store *shared
	scope Scope

	// The Store's lock guards these. Only the feed's own goroutine writes them.
	version string // how far the watch has come; empty before the first list
	err     error
}

// report says whether it is up to date.
func (f *feed) report(err error) {
	f.store.mu.Lock()
	f.err = err
	f.store.mu.Unlock()
	f.store.lists.Notify(err)
}

func (f *feed) advance(version string) {
	f.store.mu.Lock()
	defer f.store.mu.Unlock()
	f.version = version
}

// weight is how much rests on it: the number of its objects, and one before that is known. After a refusal it comes
// behind all others, or the retries of a sick shard's workspaces would fill the Lobby.
func (f *feed) weight() (count int) {
	f.store.mu.RLock()
	defer f.store.mu.RUnlock()
	if f.err != nil && !unreachable(f.err) {
		return -1
	}
	for _, p := range f.store.parts {
		for _, objects := range p.objects {
			count += len(objects)
		}
	}
	if f.version == "" {
		return 1
	}
	return count
}

func (f *feed) update(o *Object) {
	s := f.store
	outdated := func(cached *Object) bool {
		return cached == nil || newer(o.ResourceVersion, cached.ResourceVersion)
	}
	s.mu.RLock()
	before := s.get(o)
	s.mu.RUnlock()
	var after *Object
	if outdated(before) {
		after = s.admit(o)
	}
	s.mu.Lock()
	f.version, before = o.ResourceVersion, s.get(o)
	changed := after != nil && outdated(before)
	if changed {
		s.set(after)
	}
	s.mu.Unlock()
	if changed {
		s.notify(Change{Before: before, After: after})
	}
}

func (f *feed) delete(o *Object) {
	s := f.store
	s.mu.Lock()
	f.version = o.ResourceVersion
	before := s.get(o)
	gone := before != nil && !newer(before.ResourceVersion, f.version)
	if gone {
		s.remove(before)
	}
	s.mu.Unlock()
	if gone {
		s.notify(Change{Before: before})
	}
}

// replace trusts the list over the cache, even where the cache seems newer: the server may have been
// restored from a backup. It reports every object, so that work which failed in an outage is taken up.
func (f *feed) replace(items []*Object, version string) {
	changes := make([]Change, 0, len(items))
	listed := make(map[*Object]bool, len(items))
	s := f.store
	s.mu.Lock()
	for _, o := range items {
		changes = append(changes, Change{Before: s.get(o), After: o, Listed: true})
		listed[o] = true
		s.set(o)
	}
	for _, p := range s.parts {
		for _, objects := range p.objects {
			for _, o := range objects {
				if !listed[o] && f.scope.covers(o.Namespace, o.Name) {
					changes = append(changes, Change{Before: o, Listed: true})
					s.remove(o)
				}
			}
		}
	}
	f.version, f.err = version, nil
	s.mu.Unlock()
	for _, c := range changes {
		s.notify(c)
	}
	s.lists.Notify(nil)
}
