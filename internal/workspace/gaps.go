package workspace

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// Gaps are the features that are off because the agent lacks a right. The SyncTarget names them, and stays Ready.
type Gaps struct {
	// Changes hears of each feature whose gap opens, changes or closes.
	Changes watch.Listeners[string]

	byFeature sync.Map
}

// Note takes the outcome of a feature's request. It returns that, unless the request was denied.
func (g *Gaps) Note(feature string, err error) error {
	if !connect.Unpermitted(err) {
		if _, open := g.byFeature.Load(feature); open && err == nil {
			g.byFeature.Delete(feature)
			g.Changes.Notify(feature)
		}
		return err
	}
	words := Gap(feature, err)
	if before, _ := g.byFeature.Swap(feature, words); before != words {
		g.Changes.Notify(feature)
	}
	return nil
}

// List words each, in order.
func (g *Gaps) List() (gaps []string) {
	for _, words := range g.byFeature.Range {
		gaps = append(gaps, words.(string))
	}
	slices.Sort(gaps)
	return gaps
}

// Gap words a feature, and the right that a denial names.
func Gap(feature string, denial error) string {
	var answer apierrors.APIStatus
	if errors.As(denial, &answer) {
		if _, right, named := strings.Cut(answer.Status().Message, `" cannot `); named {
			right, _, _ = strings.Cut(right, ":")
			return fmt.Sprintf("%s (it cannot %s)", feature, right)
		}
	}
	return feature + " (it is denied)"
}
