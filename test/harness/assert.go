package harness

import (
	"strings"
	"testing"
)

// Equal marks the test as failed if two values differ, and lets it go on.
func Equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// Includes marks the test as failed for each part that a text lacks, and lets it go on.
func Includes(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

// Refused ends the test unless there is an error that includes a text.
func Refused(t *testing.T, what string, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("%s gave the error %v, want one with %q", what, err, text)
	}
}
