package model

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/lab"
)

// server reaches the workspace or a cluster past the faults, and names objects by their upstream slots.
type server struct {
	ctx    context.Context
	client dynamic.Interface
	// target and origin are empty for the workspace.
	target, origin string
	*host
}

// host is a running API server. Two targets may share one.
type host struct {
	process, etcd *lab.Process

	// available is locked during an outage.
	available sync.RWMutex

	mu sync.Mutex
	// running ends when the driver has stopped the server.
	running context.Context
	stopped context.CancelFunc
}

func (s *server) String() string { return cmp.Or(s.target, "upstream") }

// run returns a context that lasts until the server is next stopped.
func (s *server) run() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil || s.running.Err() != nil {
		s.running, s.stopped = context.WithCancel(s.ctx)
	}
	return s.running
}

// interrupt stops the server, and ends its run.
func (s *server) interrupt(stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stop()
	s.stopped()
}

// serves returns an error while a server that has just started lacks a kind, or takes no writes.
func (s *server) serves() error {
	if _, err := s.snapshot(); err != nil {
		return err
	}
	probe := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "probe"}}}
	_, err := s.client.Resource(configMaps.GroupVersionResource).Namespace(metav1.NamespaceDefault).Create(s.ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func (s *server) suffix() string {
	if s.origin == "" {
		return ""
	}
	return "-" + s.origin
}

func (s *server) at(where slot) dynamic.ResourceInterface {
	if where.namespace == "" {
		return s.client.Resource(where.kind.GroupVersionResource)
	}
	return s.client.Resource(where.kind.GroupVersionResource).Namespace(where.namespace + s.suffix())
}

// slotOf reports false for an object of another test, or of the cluster itself.
func (s *server) slotOf(k kind, o *object) (slot, bool) {
	if k == namespaces {
		name, mapped := strings.CutSuffix(o.GetName(), s.suffix())
		return slot{kind: k, name: name}, mapped
	}
	namespace, mapped := strings.CutSuffix(o.GetNamespace(), s.suffix())
	return slot{k, namespace, o.GetName()}, mapped
}

func (s *server) marks(o *object) bool { return o.GetLabels()[api.LabelOrigin] == s.origin }

// get returns nil if there is no such object.
func (s *server) get(where slot) (*object, error) {
	s.available.RLock()
	defer s.available.RUnlock()
	u, err := s.at(where).Get(s.ctx, where.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return wrap(u), nil
}

func (s *server) create(where slot, manifest string, subresource ...string) error {
	var u unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(manifest), &u); err != nil {
		return err
	}
	_, err := s.at(where).Create(s.ctx, &u, metav1.CreateOptions{}, subresource...)
	return err
}

func (s *server) patch(where slot, patch string, subresource ...string) error {
	data, err := yaml.YAMLToJSON([]byte(patch))
	if err == nil {
		_, err = s.at(where).Patch(s.ctx, where.name, types.MergePatchType, data, metav1.PatchOptions{}, subresource...)
	}
	return err
}

func (s *server) setFinalizers(where slot, o *object, finalizers []string) error {
	return s.patch(where, fmt.Sprintf(`{metadata: {resourceVersion: %q, finalizers: [%s]}}`, o.GetResourceVersion(), strings.Join(finalizers, ", ")))
}

func (s *server) delete(where slot, only metav1.Preconditions) error {
	return s.deleteWith(where, only, background)
}

func (s *server) deleteWith(where slot, only metav1.Preconditions, policy metav1.DeletionPropagation) error {
	return s.at(where).Delete(s.ctx, where.name, metav1.DeleteOptions{Preconditions: &only, PropagationPolicy: &policy})
}

// snapshot is what a server has of the workspace's objects.
type snapshot map[slot]*object

func (s *server) snapshot() (snapshot, error) {
	all := snapshot{}
	for _, k := range append([]kind{namespaces}, syncedKinds...) {
		list, err := s.client.Resource(k.GroupVersionResource).List(s.ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			o := wrap(&list.Items[i])
			if where, mapped := s.slotOf(k, o); mapped {
				all[where] = o
			}
		}
	}
	return all, nil
}
