package swagger

import (
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"
)

const (
	// protobufType is also asked for with "@" in place of the dot before v1.0.
	protobufType = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf"

	title, version = "Kubernetes", "unversioned"
)

// Document is a workspace's OpenAPI v2. Where several Parts have a definition, the first counts.
type Document []*Part

func (d Document) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	contentType, write := "application/json", d.writeJSON
	if preferred, _, _ := strings.Cut(r.Header.Get("Accept"), ","); strings.Contains(preferred, "proto-openapi.spec.v2") {
		contentType, write = protobufType, d.writeProtobuf
	}
	tag := d.tag(contentType)
	w.Header().Set("Etag", tag)
	w.Header().Set("Vary", "Accept, Accept-Encoding")
	w.Header().Set("Cache-Control", "no-cache, private")
	if r.Header.Get("If-None-Match") == tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	w.Header().Set("Content-Type", contentType)
	var out io.Writer = w
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		compressed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // The level is valid.
		defer compressed.Close()
		out = compressed
	}
	// A failed write means that the caller has gone. The buffer then takes no more.
	buffer := bufio.NewWriterSize(out, 64<<10)
	write(buffer)
	_ = buffer.Flush()
}

func (d Document) tag(contentType string) string {
	sum := sha256.New()
	sum.Write([]byte(contentType))
	for _, part := range d {
		sum.Write(part.source[:])
	}
	return fmt.Sprintf(`"%X"`, sum.Sum(nil))
}

func pathsOf(p *Part) []entry       { return p.paths }
func definitionsOf(p *Part) []entry { return p.definitions }

// entries yields each name once.
func (d Document) entries(of func(*Part) []entry) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		seen := map[string]bool{}
		for _, part := range d {
			for _, e := range of(part) {
				if !seen[e.name] && !yield(e) {
					return
				}
				seen[e.name] = true
			}
		}
	}
}

func (d Document) writeJSON(w *bufio.Writer) {
	members := func(name string, entries iter.Seq[entry]) {
		fmt.Fprintf(w, `,%q:{`, name)
		separator := ""
		for e := range entries {
			fmt.Fprintf(w, "%s%s", separator, e.json)
			separator = ","
		}
		fmt.Fprint(w, "}")
	}
	fmt.Fprintf(w, `{"swagger":"2.0","info":{"title":%q,"version":%q}`, title, version)
	members("paths", d.entries(pathsOf))
	members("definitions", d.entries(definitionsOf))
	fmt.Fprint(w, "}")
}

func (d Document) writeProtobuf(w *bufio.Writer) {
	head, _ := proto.Marshal(&openapiv2.Document{Swagger: "2.0", Info: &openapiv2.Info{Title: title, Version: version}}) // It has only constants.
	_, _ = w.Write(head)
	for _, of := range []func(*Part) []entry{pathsOf, definitionsOf} {
		for e := range d.entries(of) {
			_, _ = w.Write(e.protobuf)
		}
	}
}
