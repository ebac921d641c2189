package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/test/lab"
)

const fieldManager = "test"

// Side is a client for one namespace of a workspace or a cluster. Its methods name objects as kubectl does:
// "deployment/web", "jobs.batch/backup", "ns/shop".
type Side struct {
	*lab.Endpoint
	Namespace string
	Dynamic   dynamic.Interface

	t         *testing.T
	resources *resources
}

// NewSide returns a client for the default namespace of an endpoint.
func NewSide(t *testing.T, endpoint *lab.Endpoint) *Side {
	t.Helper()
	config := endpoint.Config()
	config.Timeout = Patience
	client, err := dynamic.NewForConfig(config)
	must(t, err)
	resources, err := newResources(config)
	must(t, err)
	return &Side{Endpoint: endpoint, Namespace: metav1.NamespaceDefault, Dynamic: client, t: t, resources: resources}
}

// In returns a client for another namespace.
func (s Side) In(namespace string) *Side {
	s.Namespace = namespace
	return &s
}

// For returns a client that reports to a subtest.
func (s Side) For(t *testing.T) *Side {
	s.t = t
	return &s
}

// Kubectl runs the stock kubectl and returns its output, trimmed.
func (s *Side) Kubectl(args ...string) string {
	s.t.Helper()
	out, err := s.TryKubectl(args...)
	must(s.t, err)
	return out
}

// TryKubectl is Kubectl for a command that may fail. The error quotes kubectl's.
func (s *Side) TryKubectl(args ...string) (string, error) {
	return lab.Output(s.Endpoint.Kubectl(append([]string{"--namespace=" + s.Namespace}, args...)...))
}

// Apply applies each document of a manifest, server-side and by force. A field that an earlier call set and this
// one does not is removed.
func (s *Side) Apply(manifest string) {
	s.t.Helper()
	must(s.t, s.TryApply(manifest))
}

// TryApply is Apply for a manifest that may be refused.
func (s *Side) TryApply(manifest string) error {
	documents := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(manifest))
	for {
		var object *unstructured.Unstructured
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && object != nil {
			err = s.apply(object)
		}
		if err != nil {
			return err
		}
	}
}

func (s *Side) apply(object *unstructured.Unstructured) error {
	mapping, err := s.resources.byKind(object.GroupVersionKind())
	if err != nil {
		return err
	}
	if namespace := object.GetNamespace(); namespace != "" {
		s = s.In(namespace)
	}
	_, err = s.client(mapping).Apply(context.Background(), object.GetName(), object,
		metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	return err
}

// Get returns an object that must exist now.
func (s *Side) Get(ref string) Object {
	s.t.Helper()
	object, err := s.TryGet(ref)
	must(s.t, err)
	return object
}

// TryGet is Get for an object that may not exist.
func (s *Side) TryGet(ref string) (Object, error) {
	client, name, err := s.resolve(ref)
	if err != nil {
		return Object{}, err
	}
	object, err := client.Get(context.Background(), name, metav1.GetOptions{})
	return Object{object}, err
}

// List returns the objects of a resource that match every label selector.
func (s *Side) List(resource string, selectors ...string) []Object {
	s.t.Helper()
	objects, err := s.tryList(resource, selectors)
	must(s.t, err)
	return objects
}

func (s *Side) tryList(resource string, selectors []string) ([]Object, error) {
	mapping, err := s.resources.byName(resource)
	if err != nil {
		return nil, err
	}
	list, err := s.client(mapping).List(context.Background(), metav1.ListOptions{LabelSelector: strings.Join(selectors, ",")})
	if err != nil {
		return nil, err
	}
	objects := make([]Object, len(list.Items))
	for i := range list.Items {
		objects[i] = Object{&list.Items[i]}
	}
	return objects, nil
}

// Patch sends a JSON merge patch, written in YAML or JSON, to an object or one of its subresources.
func (s *Side) Patch(ref, patch string, subresource ...string) Object {
	s.t.Helper()
	client, name, err := s.resolve(ref)
	must(s.t, err)
	data, err := yaml.YAMLToJSON([]byte(patch))
	must(s.t, err)
	object, err := client.Patch(context.Background(), name, types.MergePatchType, data,
		metav1.PatchOptions{FieldManager: fieldManager + "-patch"}, subresource...)
	must(s.t, err)
	return Object{object}
}

// SetStatus merges fields into an object's status, as its controller would.
func (s *Side) SetStatus(ref, status string) Object {
	s.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(status))
	must(s.t, err)
	return s.Patch(ref, `{"status":`+string(data)+`}`, "status")
}

// Delete deletes an object as kubectl does, but does not wait for it to go.
func (s *Side) Delete(ref string) {
	s.t.Helper()
	client, name, err := s.resolve(ref)
	must(s.t, err)
	must(s.t, client.Delete(context.Background(), name,
		metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

func (s *Side) resolve(ref string) (client dynamic.ResourceInterface, name string, err error) {
	resource, name, ok := strings.Cut(ref, "/")
	if !ok {
		return nil, "", fmt.Errorf("%q is not of the form RESOURCE/NAME", ref)
	}
	mapping, err := s.resources.byName(resource)
	if err != nil {
		return nil, "", err
	}
	return s.client(mapping), name, nil
}

func (s *Side) client(mapping *meta.RESTMapping) dynamic.ResourceInterface {
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return s.Dynamic.Resource(mapping.Resource)
	}
	return s.Dynamic.Resource(mapping.Resource).Namespace(s.Namespace)
}
