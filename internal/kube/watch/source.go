package watch

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// pageSize bounds how many objects are in memory untrimmed.
const (
	pageSize    = 250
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

// entry carries an object through the reflector, which reads only its version.
type entry struct{ *Object }

func (e *entry) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (e *entry) DeepCopyObject() runtime.Object   { return e }
func (e *entry) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{ResourceVersion: e.ResourceVersion}
}

// IsWatchListSemanticsUnSupported makes the reflector list: a streamed list is held untrimmed until its end.
func (s *source) IsWatchListSemanticsUnSupported() bool { return true }

// List reads the server's latest state, whatever version the reflector asks for: a list from a server's
// cache can be older than a write that the agent made before it restarted.
func (s *source) List(metav1.ListOptions) (runtime.Object, error) {
	all := &metainternal.List{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		if options.Continue, s.failure = s.page(options, all); s.failure != nil || options.Continue == "" {
			return all, s.failure
		}
	}
}

func (s *source) page(options metav1.ListOptions, all *metainternal.List) (next string, err error) {
	ctx, cancel := context.WithTimeout(s.ctx, pageTimeout)
	defer cancel()
	objects, metadata, err := s.feed.store.config.fetchPage(ctx, s.request(options, "PartialObjectMetadataList"))
	for _, o := range objects {
		all.Items = append(all.Items, &entry{s.feed.store.admit(o)})
	}
	all.ResourceVersion = own(metadata.Get("resourceVersion"))
	return own(metadata.Get("continue")), err
}

// Watch resumes only a watch that ran for all of its time. After any other end, the server may have been
// restored, and would take a version that it has yet to reach and stay silent; or the CRD has changed, and
// the last events were pruned by its old schema.
func (s *source) Watch(options metav1.ListOptions) (apiwatch.Interface, error) {
	var body io.ReadCloser
	if s.failure = errCutShort; time.Now().After(s.due) {
		s.due, options.Watch = time.Now().Add(time.Duration(*options.TimeoutSeconds)*time.Second-time.Second), true
		body, s.failure = s.request(options, "PartialObjectMetadata").Stream(s.ctx)
	}
	if s.failure != nil {
		return nil, errNoWatch // For some causes the reflector would resume, where it should list again.
	}
	return apiwatch.NewStreamWatcherWithLogger(klog.FromContext(s.ctx), &events{body, bufio.NewReaderSize(body, 1024), s.feed.store.config.Marks}, reporter), nil
}

func (s *source) request(options metav1.ListOptions, metadataKind string) *rest.Request {
	config, scope := &s.feed.store.config, s.feed.scope
	if options.LabelSelector = config.Selector; scope.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", scope.Name).String()
	}
	request := config.Request(http.MethodGet, scope.Namespace).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
	if config.MetadataOnly {
		request.SetHeader("Accept", "application/json;as="+metadataKind+";g=meta.k8s.io;v=v1,application/json")
	}
	return request
}

// cause returns the server's own error for the one that the reflector gave.
func (s *source) cause(err error) error {
	if s.failure != nil {
		return s.failure
	}
	return err
}

var reporter = apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")

// events reads a watch, in which a line break follows each event.
type events struct {
	body  io.Closer
	lines *bufio.Reader
	marks Marks
}

func (e *events) Close() { _ = e.body.Close() }

func (e *events) Decode() (apiwatch.EventType, runtime.Object, error) {
	text := ""
	for text == "" || !gjson.Valid(text) {
		line, err := e.lines.ReadString('\n')
		if err != nil {
			return "", nil, err
		}
		text += line
	}
	kind, object := apiwatch.EventType(gjson.Get(text, "type").Str), gjson.Get(text, "object")
	switch {
	case !object.IsObject():
		return "", nil, errNotJSON
	case kind == apiwatch.Error:
		status := &metav1.Status{}
		return kind, status, json.Unmarshal([]byte(object.Raw), status)
	}
	return kind, &entry{e.marks.parse(object.Raw, "")}, nil
}
