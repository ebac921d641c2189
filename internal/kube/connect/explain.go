package connect

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// fault is trouble with a server, with the way to it or with the agent's standing there. Its text is the
// same each time that it recurs, so that a log can say it once.
type fault struct {
	what   string // has one %s, for the server's URL
	detail string
	remedy string
	// lasting is set where the answer concerns the request, and others may well succeed.
	lasting bool
}

// diagnose returns nil for an error that is about one object, or has nothing to do with a server.
func diagnose(err error, side string) *fault {
	if err == nil {
		return nil
	}
	if f := networkFault(err); f != nil {
		return f
	}
	return statusFault(err, side)
}

// Transient reports whether err is trouble with the server or the network, a rejected credential included,
// and so says nothing about the object in the request. A missing permission and a cancelled context are not.
func Transient(err error) bool {
	f := diagnose(err, "")
	return f != nil && !f.lasting
}

// Unpermitted reports whether a request failed for the lack of a right, and not at the hands of admission.
func Unpermitted(err error) bool { return apierrors.IsForbidden(err) && diagnose(err, "") != nil }

// Explain puts a fault of the server, the network or the credential into one line with the side, address,
// cause and remedy. The result wraps err. Any other error is returned as it is.
func (s *Server) Explain(err error) error {
	f := diagnose(err, s.source.Side)
	if _, done := errors.AsType[*explained](err); done || f == nil {
		return err
	}
	parts := []string{s.source.Side, fmt.Sprintf(f.what, s.Config.Host)}
	if f.detail != "" {
		parts = append(parts, f.detail)
	}
	return &explained{text: strings.Join(parts, ": ") + "; " + f.remedy, err: err}
}

type explained struct {
	text string
	err  error
}

func (e *explained) Error() string { return e.text }
func (e *explained) Unwrap() error { return e.err }

// fleeting matches a URL, and the local end of a connection as package net prints it.
var fleeting = regexp.MustCompile(`"?https?://\S+ ?|\S+:\d+->`)

// steady makes someone else's message one short line, without the parts that differ between requests.
func steady(message string) string {
	const most = 400
	line := strings.Join(strings.Fields(fleeting.ReplaceAllString(message, "")), " ")
	if len(line) > most {
		return strings.ToValidUTF8(line[:most], "") + "..."
	}
	return line
}

func containsAny(s string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}
