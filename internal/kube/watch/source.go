package watch

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// A feed lists and watches by itself. client-go's reflector resumes where a server may have been restored, and takes two more
// goroutines, of which an agent would have tens of thousands.

const (
	// The pause between two lists doubles from the first value to the second, which bounds the time that it
	// takes to notice that a server is back.
	firstPause   = 200 * time.Millisecond
	longestPause = 3 * time.Second
	// pageSize bounds how many objects are in memory untrimmed.
	pageSize    = 250
	pageTimeout = time.Minute
	// A watch is opened for between this long and twice as long.
	watchTime = 5 * time.Minute
)

// Neither of these is reported: the next attempt will tell.
var (
	// errEnded says that the server has ended a watch early. Its CRD may have changed, and the last events were then pruned
	// by the old schema.
	errEnded = errors.New("the watch ended early")
	errCut   = errors.New("the watch was cut")
)

func (f *feed) run(ctx context.Context) {
	recovery := f.store.config.Recovery
	var cut *cut
	pause := firstPause
	nextPause := func() time.Duration {
		defer func() { pause = min(2*pause, longestPause) }()
		return wait.Jitter(pause, 0.3)
	}
	for ctx.Err() == nil {
		leave := recovery.pace(ctx, f.weight())
		began := time.Now()
		err := f.catchUp(ctx, cut)
		away := unreachable(err)
		if err == nil {
			if cut, err = nil, f.watch(ctx, leave); errors.Is(err, errCut) && !f.store.config.AlwaysList {
				cut = recovery.note()
			}
		}
		leave()
		if ctx.Err() == nil && !errors.Is(err, errEnded) && !errors.Is(err, errCut) {
			f.report(err)
		}
		if time.Since(began) > time.Minute {
			pause = firstPause
		}
		select {
		case <-time.After(nextPause()):
		case <-ctx.Done():
		}
		for away {
			err := recovery.await(ctx, nextPause())
			if away = err != nil && ctx.Err() == nil; away {
				f.report(err)
			}
		}
	}
}

// catchUp lists, unless the watch can go on where it was cut.
func (f *feed) catchUp(ctx context.Context, cut *cut) error {
	switch resumes, err := f.store.config.Recovery.resumes(ctx, cut); {
	case err != nil:
		return err
	case resumes:
		f.report(nil)
		return nil
	}
	return f.list(ctx)
}

// list reads the server's latest state: a list from its cache can be older than a write that the agent made before it restarted.
func (f *feed) list(ctx context.Context) error {
	var all []*Object
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		limited, cancel := context.WithTimeout(ctx, pageTimeout)
		objects, metadata, err := f.store.config.fetchPage(limited, f.request(options, "PartialObjectMetadataList"))
		if cancel(); err != nil {
			return err
		}
		for _, o := range objects {
			all = append(all, f.store.admit(o))
		}
		if options.Continue = own(metadata.Get("continue")); options.Continue == "" {
			f.replace(all, own(metadata.Get("resourceVersion")))
			return nil
		}
	}
}

// watch opens one after another, for as long as each runs for all of its time. It calls opened whenever the server has taken one.
func (f *feed) watch(ctx context.Context, opened func()) error {
	for {
		limit := wait.Jitter(watchTime, 1).Truncate(time.Second)
		due := time.Now().Add(limit - time.Second)
		options := metav1.ListOptions{ResourceVersion: f.version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(limit.Seconds()))}
		events, err := f.open(ctx, options)
		if err != nil {
			return err
		}
		opened()
		err = f.stream(events, func(kind apiwatch.EventType, o *Object) bool {
			switch kind {
			case apiwatch.Deleted:
				f.delete(o)
			case apiwatch.Bookmark:
				f.advance(o.ResourceVersion)
			default:
				f.update(o)
			}
			return true
		})
		if err != nil {
			return err
		} else if time.Now().Before(due) {
			return errEnded
		}
	}
}

// open starts one watch.
func (f *feed) open(ctx context.Context, options metav1.ListOptions) (io.ReadCloser, error) {
	options.Watch = true
	events, err := f.request(options, "PartialObjectMetadata").Stream(ctx)
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		return nil, errEnded
	}
	return events, err
}

// stream hands over the events of one watch, until the server ends it or the function returns false.
func (f *feed) stream(events io.ReadCloser, handle func(apiwatch.EventType, *Object) bool) error {
	defer events.Close()
	for lines := bufio.NewReaderSize(events, 256); ; {
		text, err := nextEvent(lines)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errCut
		}
		kind, object := apiwatch.EventType(gjson.Get(text, "type").Str), gjson.Get(text, "object")
		if kind == apiwatch.Error || !object.IsObject() {
			return errEnded
		} else if !handle(kind, f.store.config.Marks.parse(object.Raw, "")) {
			return nil
		}
	}
}

// nextEvent reads up to the line break that follows one.
func nextEvent(lines *bufio.Reader) (text string, _ error) {
	for text == "" || !gjson.Valid(text) {
		line, err := lines.ReadString('\n')
		if err != nil {
			return "", err
		}
		text += line
	}
	return text, nil
}

func (f *feed) request(options metav1.ListOptions, metadataKind string) *rest.Request {
	config := &f.store.config
	if options.LabelSelector = config.Selector; f.scope.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", f.scope.Name).String()
	}
	request := config.Request(http.MethodGet, f.scope.Namespace).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
	if config.MetadataOnly {
		request.SetHeader("Accept", "application/json;as="+metadataKind+";g=meta.k8s.io;v=v1,application/json")
	}
	return request
}
