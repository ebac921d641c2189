package watch

import (
	"fmt"
	"runtime/debug"

	"k8s.io/klog/v2"
)

// The methods in this file need the lock, but for those that call the owner's functions.

func (s *shared) ensurePart(name string) *part {
	if s.parts[name] == nil {
		s.parts[name] = &part{name: name, objects: map[string]map[string]*Object{}}
	}
	return s.parts[name]
}

func (s *shared) partOf(o *Object) *part { return s.parts[s.config.Partition(o.Namespace, o.Name)] }

// get returns the cached state of the object, or nil.
func (s *shared) get(o *Object) *Object {
	if p := s.partOf(o); p != nil {
		return p.objects[o.Namespace][o.Name]
	}
	return nil
}

func (s *shared) set(o *Object) {
	objects := s.ensurePart(s.config.Partition(o.Namespace, o.Name)).objects
	if objects[o.Namespace] == nil {
		objects[o.Namespace] = map[string]*Object{}
	}
	objects[o.Namespace][o.Name] = o
}

func (s *shared) remove(o *Object) {
	p := s.partOf(o)
	if delete(p.objects[o.Namespace], o.Name); len(p.objects[o.Namespace]) == 0 {
		delete(p.objects, o.Namespace)
	}
	if len(p.objects) == 0 && !p.shown {
		delete(s.parts, p.name)
	}
}

func (s *shared) notify(c Change) {
	s.mu.RLock()
	p := s.partOf(c.Latest())
	s.mu.RUnlock()
	defer survive(c.Latest())
	if s.changes.Notify(c); p != nil {
		p.changes.Notify(c)
	}
}

func (s *shared) note(o *Object) {
	if s.config.Note != nil {
		defer survive(o)
		o.Notes = s.config.Note(o)
	}
}

// admit turns an object that has arrived into what is cached.
func (s *shared) admit(o *Object) *Object {
	s.note(o)
	return s.config.Trim(o)
}

// survive keeps a panic over one object's content from ending the process.
func survive(o *Object) {
	if cause := recover(); cause != nil {
		klog.ErrorS(fmt.Errorf("%v", cause), "Recovered from a panic", "object", klog.KRef(o.Namespace, o.Name), "stack", string(debug.Stack()))
	}
}
