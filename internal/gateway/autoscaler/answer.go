package autoscaler

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Answer passes an answer in v2 on in v1, one object at a time, so a watch is not held up and a list is not held whole.
type Answer struct {
	// out belongs to the conversion once that has begun.
	out    http.ResponseWriter
	header http.Header
	isList bool

	started bool
	// pipe is nil for an answer that passes as it is, such as a refusal.
	pipe  *io.PipeWriter
	ended chan error
}

// NewAnswer returns one that must be closed. isList says that it is a list or a table, and not an object or a watch.
func NewAnswer(out http.ResponseWriter, isList bool) *Answer {
	return &Answer{out: out, header: out.Header(), isList: isList}
}

// Header returns that of the answer.
func (a *Answer) Header() http.Header { return a.header }

// WriteHeader decides whether to convert.
func (a *Answer) WriteHeader(code int) {
	a.header.Del("Content-Length")
	a.out.WriteHeader(code)
	a.started = code >= http.StatusOK
	if code/100 != 2 || !strings.HasPrefix(a.header.Get("Content-Type"), runtime.ContentTypeJSON) {
		return
	}
	in, out := io.Pipe()
	a.pipe, a.ended = out, make(chan error, 1)
	go func() {
		convert := a.convertEach
		if a.isList {
			convert = a.convertList
		}
		err := convert(json.NewDecoder(in))
		if err == nil {
			_, err = io.Copy(io.Discard, in)
		}
		in.CloseWithError(err)
		a.ended <- err
	}()
}

func (a *Answer) Write(data []byte) (int, error) {
	if !a.started {
		a.WriteHeader(http.StatusOK)
	}
	if a.pipe == nil {
		return a.out.Write(data)
	}
	return a.pipe.Write(data)
}

// Close waits until all is sent. After an error, the caller has only a part of the answer.
func (a *Answer) Close() error {
	if a.pipe == nil {
		return nil
	}
	_ = a.pipe.Close() // It cannot fail.
	return <-a.ended
}

// convertEach converts an object, or the events of a watch.
func (a *Answer) convertEach(in *json.Decoder) error {
	for {
		if err := http.NewResponseController(a.out).Flush(); err != nil {
			return err
		}
		if err := a.convertOne(in); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (a *Answer) convertOne(in *json.Decoder) error {
	var text json.RawMessage
	if err := in.Decode(&text); err != nil {
		return err
	}
	var value any
	if err := utiljson.Unmarshal(text, &value); err != nil {
		return err
	}
	if err := convertWithin(value); err != nil {
		return err
	}
	return json.NewEncoder(a.out).Encode(value)
}

// convertWithin converts an autoscaler, or those in a watch's event, a table or a table's row.
func convertWithin(value any) error {
	object, _ := value.(map[string]any)
	if object == nil {
		return nil
	}
	if object["apiVersion"] == V2 && object["kind"] == Kind {
		if object["spec"] == nil { // A watch's bookmark.
			object["apiVersion"] = V1
			return nil
		}
		return ToV1(object)
	}
	rows, _ := object["rows"].([]any)
	for _, inner := range append(rows, object["object"]) {
		if err := convertWithin(inner); err != nil {
			return err
		}
	}
	return nil
}

func (a *Answer) convertList(in *json.Decoder) error {
	return a.copyAround(in, func() error {
		name, err := in.Token()
		if err != nil {
			return err
		}
		fmt.Fprintf(a.out, "%q:", name)
		if name == "items" || name == "rows" {
			return a.copyAround(in, func() error { return a.convertOne(in) })
		}
		var text json.RawMessage
		if err := in.Decode(&text); err != nil {
			return err
		}
		if name == "apiVersion" && string(text) == `"`+V2+`"` {
			text = json.RawMessage(`"` + V1 + `"`)
		}
		_, err = a.out.Write(text)
		return err
	})
}

// copyAround copies the brackets and commas of an object or a list, and leaves each member to a function.
func (a *Answer) copyAround(in *json.Decoder, member func() error) error {
	opening, err := in.Token()
	if err != nil {
		return err
	}
	if opening == nil {
		_, err = io.WriteString(a.out, "null")
		return err
	}
	fmt.Fprint(a.out, opening)
	for separator := ""; in.More(); separator = "," {
		fmt.Fprint(a.out, separator)
		if err := member(); err != nil {
			return err
		}
	}
	closing, err := in.Token()
	if err == nil {
		_, err = fmt.Fprint(a.out, closing)
	}
	return err
}
