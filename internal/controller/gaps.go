package controller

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
	var denial apierrors.APIStatus
	if !connect.Unpermitted(err) || !errors.As(err, &denial) {
		if _, open := g.byFeature.Load(feature); open && err == nil {
			g.byFeature.Delete(feature)
			g.Changes.Notify(feature)
		}
		return err
	}
	_, words, _ := strings.Cut(denial.Status().Message, `" cannot `)
	words, _, _ = strings.Cut(words, ":")
	if before, _ := g.byFeature.Swap(feature, words); before != words {
		g.Changes.Notify(feature)
	}
	return nil
}

// List words each, in order.
func (g *Gaps) List() (gaps []string) {
	for feature, words := range g.byFeature.Range {
		gaps = append(gaps, fmt.Sprintf("%s (it cannot %s)", feature, words))
	}
	slices.Sort(gaps)
	return gaps
}
