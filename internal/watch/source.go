package watch

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
)

// pageSize bounds how many objects are in memory untrimmed.
const (
	pageSize    = 100
	pageTimeout = time.Minute
)

var (
	errCutShort = errors.New("the watch ended early")
	errNoWatch  = errors.New("cannot watch")
)

// source lists and watches for one run of a reflector.
type source struct {
	feed    *feed
	ctx     context.Context // of the run: a reflector's list would outlive it otherwise
	due     time.Time       // when the open watch is to end
	failure error
}

// entry carries a trimmed object through the reflector.
type entry struct{ *Object }

func (e *entry) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (e *entry) DeepCopyObject() runtime.Object   { return e }

// IsWatchListSemanticsUnSupported makes the reflector list: a streamed list is held untrimmed until its end.
func (s *source) IsWatchListSemanticsUnSupported() bool { return true }

// List reads the server's latest state, whatever version the reflector asks for: a list from a server's
// cache can be older than a write that the agent made before it restarted.
func (s *source) List(metav1.ListOptions) (runtime.Object, error) {
	all := &metainternal.List{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, position, err := s.page(options)
		if err != nil {
			s.failure = err
			return nil, err
		}
		err = meta.EachListItem(page, func(item runtime.Object) error {
			all.Items = append(all.Items, &entry{s.feed.trim(item)})
			return nil
		})
		all.ResourceVersion = position.GetResourceVersion()
		if options.Continue = position.GetContinue(); err != nil || options.Continue == "" {
			return all, err
		}
	}
}

// Watch hides the cause of a failure from the reflector, which would resume where it should list again.
func (s *source) Watch(options metav1.ListOptions) (apiwatch.Interface, error) {
	w, err := s.watch(s.narrow(options))
	if err != nil {
		s.failure = err
		return nil, errNoWatch
	}
	return w, nil
}

// watch resumes only a watch that ran for all of its time. After any other end, the server may have been
// restored, and would take a version that it has yet to reach and stay silent; or the CRD has changed, and
// the last events were pruned by its old schema.
func (s *source) watch(options metav1.ListOptions) (apiwatch.Interface, error) {
	if time.Now().Before(s.due) {
		return nil, errCutShort
	}
	s.due = time.Now().Add(time.Duration(*options.TimeoutSeconds)*time.Second - time.Second)
	config, namespace := s.feed.store.config, s.feed.scope.Namespace
	if config.Metadata != nil {
		return config.Metadata.Namespace(namespace).Watch(s.ctx, options)
	}
	return config.Objects.Namespace(namespace).Watch(s.ctx, options)
}

func (s *source) page(options metav1.ListOptions) (runtime.Object, metav1.ListInterface, error) {
	ctx, cancel := context.WithTimeout(s.ctx, pageTimeout)
	defer cancel()
	config, namespace := s.feed.store.config, s.feed.scope.Namespace
	if config.Metadata != nil {
		list, err := config.Metadata.Namespace(namespace).List(ctx, s.narrow(options))
		return list, list, err
	}
	list, err := config.Objects.Namespace(namespace).List(ctx, s.narrow(options))
	return list, list, err
}

func (s *source) narrow(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector = s.feed.store.config.Selector
	if name := s.feed.scope.Name; name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", name).String()
	}
	return options
}

// cause returns the server's own error for the one that the reflector gave.
func (s *source) cause(err error) error {
	if s.failure != nil {
		return s.failure
	}
	return err
}
