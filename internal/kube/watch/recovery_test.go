package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/kube/pace"
)

var errAway = errors.New("connection refused")

// standIn is a server whose resources each have as many objects as their name has letters. The last change was at version 10.
type standIn struct {
	mu sync.Mutex
	standInState
	lists   []string
	opened  []string
	probes  int
	watches []*io.PipeWriter
}

type standInState struct {
	away, remembers, endsWatches bool
	refused                      string
}

func standInObject(i int) string {
	return fmt.Sprintf(`{"metadata":{"name":"o%d","uid":"u%[1]d","resourceVersion":"10"}}`, i)
}

func (s *standIn) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	resource, query := path.Base(r.URL.Path), r.URL.Query()
	code, body := http.StatusOK, ""
	switch {
	case s.away:
		return nil, errAway
	case query.Get("watch") == "":
		var items []string
		for i := range resource {
			items = append(items, standInObject(i))
		}
		body = `{"metadata":{"resourceVersion":"10"},"items":[` + strings.Join(items, ",") + `]}`
		if s.lists = append(s.lists, resource); resource == s.refused {
			code = http.StatusForbidden
		}
	case query.Get("resourceVersion") == "9" && s.remembers:
		body = `{"type":"MODIFIED","object":` + standInObject(0) + "}\n"
	case query.Get("resourceVersion") == "9":
		code = http.StatusGone
	case !s.endsWatches:
		events, writer := io.Pipe()
		s.watches, s.opened = append(s.watches, writer), append(s.opened, resource)
		context.AfterFunc(r.Context(), func() { writer.CloseWithError(errAway) })
		return &http.Response{StatusCode: code, Body: events}, nil
	}
	return &http.Response{StatusCode: code, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func (s *standIn) probe(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.probes++; s.away {
		return errAway
	}
	return nil
}

// spend cuts the watches, stays in a state for a minute, and returns what was asked meanwhile.
func (s *standIn) spend(state standInState) (lists []string, probes int) {
	s.mu.Lock()
	for _, w := range s.watches {
		if state.away {
			w.CloseWithError(errAway)
		}
	}
	s.standInState, s.lists, s.opened, s.probes = state, nil, nil, 0
	s.mu.Unlock()
	time.Sleep(time.Minute)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lists, s.probes
}

// start runs a Store for each resource. The first is the witness.
func (s *standIn) start(t *testing.T, lobby *pace.Lobby, resources ...string) {
	client, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(&rest.Config{Host: "http://server.test", QPS: -1}), &http.Client{Transport: s})
	if err != nil {
		t.Fatal(err)
	}
	recovery := NewRecovery(s.probe, lobby)
	for i, resource := range resources {
		store := New(Config{Endpoint: Endpoint{Client: client, Resource: schema.GroupVersionResource{Version: "v1", Resource: resource}}, Recovery: recovery})
		if store.Start(t.Context()); i == 0 {
			recovery.Witness(store)
		}
	}
	synctest.Wait()
}

func TestWatchesResumeOnlyIfTheServerRemembers(t *testing.T) {
	for remembers, want := range map[bool][]string{true: nil, false: {"a", "bb", "ccc"}} {
		synctest.Test(t, func(t *testing.T) {
			var server standIn
			server.start(t, pace.NewLobby(1, time.Second), "a", "bb", "ccc")
			if _, probes := server.spend(standInState{away: true}); probes < 10 || probes > 30 {
				t.Errorf("%d probes in a minute, want one in about 3 seconds for all", probes)
			}
			lists, _ := server.spend(standInState{remembers: remembers})
			if slices.Sort(lists); !slices.Equal(lists, want) {
				t.Errorf("it remembers: %t, and the lists are %q, want %q", remembers, lists, want)
			}
		})
	}
}

func TestListsGoByWeightAndRefusedOnesLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server standIn
		lobby := pace.NewLobby(1, time.Hour)
		server.start(t, lobby, "a", "bb", "ccc", "dddd")
		server.spend(standInState{away: true})
		server.spend(standInState{refused: "dddd"})
		leave := lobby.Enter(t.Context(), 0)
		server.spend(standInState{away: true})
		server.spend(standInState{})
		leave()
		synctest.Wait()
		if want := []string{"ccc", "bb", "a", "dddd"}; !slices.Equal(server.lists, want) {
			t.Errorf("the lists are %q, want %q", server.lists, want)
		}
	})
}

func TestWatchesResumeByWeight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server standIn
		lobby := pace.NewLobby(1, time.Hour)
		server.start(t, lobby, "a", "bb", "ccc", "dddd")
		server.spend(standInState{away: true})
		leave := lobby.Enter(t.Context(), 0)
		server.spend(standInState{remembers: true})
		if server.opened != nil {
			t.Errorf("%q have resumed although the lobby is full", server.opened)
		}
		leave()
		synctest.Wait()
		if want := []string{"dddd", "ccc", "bb", "a"}; !slices.Equal(server.opened, want) || server.lists != nil {
			t.Errorf("the watches are %q and the lists %q, want %q and none", server.opened, server.lists, want)
		}
	})
}

func TestWatchesThatEndAtOnceCauseNoFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := standIn{standInState: standInState{endsWatches: true}}
		server.start(t, pace.NewLobby(1, time.Second), "a")
		if lists, _ := server.spend(standInState{endsWatches: true}); len(lists) < 10 || len(lists) > 30 {
			t.Errorf("%d lists in a minute, want one in about 3 seconds", len(lists))
		}
	})
}
