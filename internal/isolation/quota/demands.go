package quota

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/decode"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Controllers retry with pauses that double, up to about 17 minutes. A demand lasts until its next retry is overdue.
const (
	shortestDemand = 10 * time.Second
	longestDemand  = 20 * time.Minute
	// youngDemand is how long a new demand goes before those that may not come back for minutes.
	youngDemand = 30 * time.Second
)

var shareExceeded = regexp.MustCompile(`exceeded quota: ` + api.QuotaName + `, requested: (\S+), used: `)

// requested returns the amounts for which admission found no room in a share, or nil for any other message.
func requested(message string) corev1.ResourceList {
	match := shareExceeded.FindStringSubmatch(message)
	if match == nil {
		return nil
	}
	amounts := corev1.ResourceList{}
	for pair := range strings.SplitSeq(match[1], ",") {
		name, text, _ := strings.Cut(pair, "=")
		if q, err := decode.Quantity(text); err == nil {
			amounts[corev1.ResourceName(name)] = q
		}
	}
	return amounts
}

// spell writes some amounts as admission does.
func spell(amounts corev1.ResourceList, names []corev1.ResourceName) string {
	pairs := make([]string, len(names))
	for i, name := range names {
		pairs[i] = string(name) + "=" + new(amounts[name]).String()
	}
	return strings.Join(pairs, ",")
}

// demands remembers what namespaces were refused. After a restart, their next attempts bring that back.
type demands struct {
	mu   sync.Mutex
	open map[string]*demand
}

type demand struct {
	Demand
	first, last time.Time
	// waiting are the originals that have asked. The cluster's controllers come back by themselves.
	waiting map[workspace.Ref]bool
}

func (d *demands) add(asked Demand, now time.Time, by ...workspace.Ref) {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := asked.Namespace + " " + spell(asked.Amounts, slices.Sorted(maps.Keys(asked.Amounts)))
	if d.open == nil {
		d.open = map[string]*demand{}
	}
	if d.open[key] == nil {
		d.open[key] = &demand{Demand: asked, first: now, waiting: map[workspace.Ref]bool{}}
	}
	d.open[key].last = now
	for _, ref := range by {
		d.open[key].waiting[ref] = true
	}
}

// ranked returns those that have not lapsed: the young before the others, and else the oldest first. A steady order
// keeps two namespaces from taking the last room from each other for ever.
func (d *demands) ranked(now time.Time) (ranked []Demand) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.open, func(_ string, o *demand) bool {
		return now.Sub(o.last) > min(max(2*o.last.Sub(o.first), shortestDemand), longestDemand)
	})
	rank := func(o *demand) int { return min(int(now.Sub(o.first)/youngDemand), 1) }
	for _, o := range slices.SortedFunc(maps.Values(d.open), func(a, b *demand) int { return cmp.Or(rank(a)-rank(b), a.first.Compare(b.first)) }) {
		ranked = append(ranked, o.Demand)
	}
	return ranked
}

// shareChanged ends the demands that a namespace has made use of, and returns the originals for which it now has room.
func (d *demands) shareChanged(namespace string, before, after Share) (woken []workspace.Ref) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for key, o := range d.open {
		if o.Namespace != namespace {
			continue
		}
		if after.Fits(o.Amounts) {
			woken = slices.AppendSeq(woken, maps.Keys(o.waiting))
			clear(o.waiting)
		}
		if grown := len(Exceeded(after.Used, before.Used, o.Amounts)) == 0; grown && len(o.waiting) == 0 {
			delete(d.open, key)
		}
	}
	return woken
}
