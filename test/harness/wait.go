package harness

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Patience bounds each wait. No test depends on it being short, so it is long enough for a busy machine.
const Patience = 3 * time.Minute

// Eventually polls until check succeeds, and otherwise fails the test with check's last error.
func Eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	EventuallyWithin(t, Patience, what, check)
}

// EventuallyWithin is Eventually for what takes longer than Patience by its nature.
func EventuallyWithin(t *testing.T, limit time.Duration, what string, check func() error) {
	t.Helper()
	start := time.Now()
	for pause := 25 * time.Millisecond; ; pause = min(pause*3/2, limit/180) {
		err := check()
		if err == nil {
			return
		}
		if time.Since(start) > limit {
			t.Fatalf("waited %s until %s: %v", limit, what, err)
		}
		time.Sleep(pause)
	}
}

// Await waits until an object exists and passes every check, and returns it.
func (s *Side) Await(ref string, checks ...Check) Object {
	s.t.Helper()
	var object Object
	Eventually(s.t, s.describe(ref)+" is as expected", func() (err error) {
		object, err = s.check(ref, checks)
		return err
	})
	return object
}

// Expect is Await with no waiting: the object must pass now.
func (s *Side) Expect(ref string, checks ...Check) Object {
	s.t.Helper()
	object, err := s.check(ref, checks)
	if err != nil {
		s.t.Fatalf("%s: %v", s.describe(ref), err)
	}
	return object
}

// AwaitGone waits until an object does not exist.
func (s *Side) AwaitGone(ref string) {
	s.t.Helper()
	Eventually(s.t, s.describe(ref)+" is gone", func() error { return s.checkAbsent(ref) })
}

// ExpectAbsent is AwaitGone with no waiting. To show that the agent leaves something out, first await what it
// does later.
func (s *Side) ExpectAbsent(ref string) {
	s.t.Helper()
	if err := s.checkAbsent(ref); err != nil {
		s.t.Fatalf("%s should not exist: %v", s.describe(ref), err)
	}
}

// AwaitWarning waits for a Warning Event about an object whose reason or message includes a text, and returns it.
func (s *Side) AwaitWarning(ref, text string) Object {
	s.t.Helper()
	uid := string(s.Await(ref).GetUID())
	var found Object
	Eventually(s.t, fmt.Sprintf("%s has a warning with %q", s.describe(ref), text), func() error {
		var others []string
		for _, event := range s.List("events") {
			if event.Field(".involvedObject.uid") != uid || event.Field(".type") != "Warning" {
				continue
			}
			words := event.Field(".reason") + ": " + event.Field(".message")
			if strings.Contains(words, text) {
				found = event
				return nil
			}
			others = append(others, words)
		}
		return fmt.Errorf("its warnings are %q", others)
	})
	return found
}

// AwaitServed waits until each resource can be listed, which for a new CRD takes a while.
func (s *Side) AwaitServed(resources ...string) {
	s.t.Helper()
	for _, resource := range resources {
		Eventually(s.t, s.URL+" serves "+resource, func() error {
			_, err := s.tryList(resource, nil)
			return err
		})
	}
}

func (s *Side) check(ref string, checks []Check) (Object, error) {
	object, err := s.TryGet(ref)
	if err != nil {
		return object, err
	}
	for _, check := range checks {
		err = errors.Join(err, check(object))
	}
	if err != nil {
		err = fmt.Errorf("%w\n%s", err, object)
	}
	return object, err
}

func (s *Side) checkAbsent(ref string) error {
	object, err := s.TryGet(ref)
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return err
	}
	return fmt.Errorf("it exists:\n%s", object)
}

func (s *Side) describe(ref string) string {
	return fmt.Sprintf("%s (namespace %s of %s)", ref, s.Namespace, s.URL)
}

// AwaitOutput waits until a kubectl command prints the text.
func (s *Side) AwaitOutput(want string, args ...string) {
	s.t.Helper()
	Eventually(s.t, fmt.Sprintf("kubectl %v prints %q", args, want), func() error {
		if got, err := s.TryKubectl(args...); got != want {
			return errors.Join(fmt.Errorf("it prints %q", got), err)
		}
		return nil
	})
}

// AwaitRefusal waits until a kubectl command fails with an error that includes the text.
func (s *Side) AwaitRefusal(text string, args ...string) {
	s.t.Helper()
	Eventually(s.t, fmt.Sprintf("kubectl %v fails with %q", args, text), func() error {
		_, err := s.TryKubectl(args...)
		if err == nil {
			return errors.New("it succeeds")
		} else if strings.Contains(err.Error(), text) {
			return nil
		}
		return err
	})
}
