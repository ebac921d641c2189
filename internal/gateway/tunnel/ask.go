package tunnel

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	askTimeout = 30 * time.Second
	// maxAnswer bounds what either end holds in memory of one answer.
	maxAnswer = 16 << 20
)

// agentURL returns an address inside a tunnel.
func agentURL(path, query string) *url.URL {
	return &url.URL{Scheme: "http", Host: "agent", Path: path, RawQuery: query}
}

// Ask sends the agent a request in JSON, and decodes the answer. Either may be nil. It returns the agent's refusal as it is.
func (t *Tunnel) Ask(ctx context.Context, method string, address *url.URL, question, into any) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	answer, err := t.Transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("the tunnel to the cluster broke: %s: try again", err.Error())
	}
	defer answer.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(answer.Body, maxAnswer))
	if answer.StatusCode == http.StatusOK && into == nil {
		return nil
	} else if answer.StatusCode == http.StatusOK {
		return decoder.Decode(into)
	}
	var status metav1.Status
	if decoder.Decode(&status) != nil || status.Code < http.StatusBadRequest {
		return fmt.Errorf("the cluster's agent answers %s: upgrade it to the gateway's release", answer.Status)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// Question decodes what Ask has sent.
func Question(w http.ResponseWriter, r *http.Request, into any) error {
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxAnswer)).Decode(into); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

// Answer sends a value as JSON.
func Answer(w http.ResponseWriter, code int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(value)
}

// Handler is one that answers, unless it returns an error.
type Handler func(http.ResponseWriter, *http.Request) error

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		Refuse(w, err)
	}
}

// ReplaceBody changes an answer that is on its way through a proxy.
func ReplaceBody(answer *http.Response, change func([]byte) ([]byte, error)) error {
	defer answer.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, answer.Body, maxAnswer))
	if err == nil {
		body, err = change(body)
	}
	answer.Body, answer.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	answer.Header.Set("Content-Length", strconv.Itoa(len(body)))
	answer.Header.Del("Etag")
	return err
}
