// Package metrics declares the agent's Prometheus metrics. Their names and labels are kept for good.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// The directions of a write.
const (
	Down = "down"
	Up   = "up"
)

// The outcomes of a webhook's call. Answered includes a webhook's denial.
const (
	Answered   = "answered"
	Unanswered = "unanswered"
	Refused    = "refused"
)

// Workspace is the state of one workspace at the time of a scrape.
type Workspace struct {
	// Name is that of its kubeconfig, which is known even while the workspace cannot be reached.
	Name            string
	Ready           bool
	Queued, Failing int
	// Pending counts the work that is queued, under way, or to go on within seconds.
	Pending              int
	Orphans, OrphansHeld int
	// NextExpiry is when the first of its Pods' tokens ends. It is zero without tokens.
	NextExpiry time.Time
	// CredentialExpiry is when the agent's own credential for it does. It is zero if that does not say.
	CredentialExpiry time.Time
}

// Metrics are those of one agent.
type Metrics struct {
	// registry has all but the workspaces' series.
	registry   *prometheus.Registry
	workspaces func() []Workspace
	latency    *prometheus.HistogramVec
	calls      *prometheus.HistogramVec
	errors     *prometheus.CounterVec
	// Leader is 1 while this replica syncs.
	Leader prometheus.Gauge
}

// New returns metrics that ask for the workspaces' state at each scrape.
func New(workspaces func() []Workspace) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	return &Metrics{
		registry: registry, workspaces: workspaces,
		latency: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "kcp_syncer_sync_duration_seconds",
			Help:    "The time from seeing a change on one side to having written it on the other. The direction is down to the cluster, or up to the workspace.",
			Buckets: prometheus.ExponentialBuckets(0.002, 2, 16),
		}, []string{"direction", "resource"}),
		calls: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "kcp_syncer_webhook_duration_seconds",
			Help:    "The duration of kcp's calls of webhooks. The outcome is answered (even with a denial), unanswered by the Pod, or refused for an unknown address.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 16),
		}, []string{"outcome"}),
		errors: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "kcp_syncer_errors_total",
			Help: "The number of failed attempts to sync an object. The cause is the reason of the object's Event, or ServerUnavailable.",
		}, []string{"cause"}),
		Leader: factory.NewGauge(prometheus.GaugeOpts{Name: "kcp_syncer_leader", Help: "1 on the replica that syncs, 0 on a standby."}),
	}
}

// Synced counts a write of a change that was seen at the given time.
func (m *Metrics) Synced(direction, resource string, seen time.Time) {
	m.latency.WithLabelValues(direction, resource).Observe(time.Since(seen).Seconds())
}

// Called counts a webhook's call that began at the given time.
func (m *Metrics) Called(outcome string, began time.Time) {
	m.calls.WithLabelValues(outcome).Observe(time.Since(began).Seconds())
}

// Failed counts a failed attempt.
func (m *Metrics) Failed(cause string) { m.errors.WithLabelValues(cause).Inc() }

// Handler serves the metrics. Only a trusted request gets the series of each workspace, and any other their summary.
func (m *Metrics) Handler(trusted func(*http.Request) bool) http.Handler {
	each, summary := m.handlerWith(m.workspaces), m.handlerWith(func() []Workspace { return summarize(m.workspaces()) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if trusted(r) {
			each.ServeHTTP(w, r)
		} else {
			summary.ServeHTTP(w, r)
		}
	})
}

func (m *Metrics) handlerWith(workspaces collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(workspaces)
	return promhttp.HandlerFor(prometheus.Gatherers{m.registry, registry}, promhttp.HandlerOpts{})
}

var (
	ready = prometheus.NewDesc("kcp_syncer_workspace_ready",
		"1 if the agent can read all that it needs in the workspace and in the cluster, and 0 otherwise.", []string{"workspace"}, nil)
	queued = prometheus.NewDesc("kcp_syncer_queue_depth",
		"The number of objects that wait for a worker.", []string{"workspace"}, nil)
	pending = prometheus.NewDesc("kcp_syncer_work_pending",
		"The number of objects that are queued, being synced, or due again within seconds. It is 0 when the agent has caught up.", []string{"workspace"}, nil)
	failing = prometheus.NewDesc("kcp_syncer_objects_failing",
		"The number of objects that are not in sync.", []string{"workspace"}, nil)
	orphans = prometheus.NewDesc("kcp_syncer_orphans",
		"The number of copies whose original has vanished.", []string{"workspace"}, nil)
	held = prometheus.NewDesc("kcp_syncer_orphans_held",
		"The number of orphans that the agent keeps because there are more than --orphan-limit.", []string{"workspace"}, nil)
	expiry = prometheus.NewDesc("kcp_syncer_token_expiry_seconds",
		"The time until the first of the Pods' tokens expires. It is absent if there are no tokens.", []string{"workspace"}, nil)
	access = prometheus.NewDesc("kcp_syncer_credential_expiry_seconds",
		"The time until the agent's own token or client certificate for the workspace expires. It is absent if the credential does not say.", []string{"workspace"}, nil)
)

type collector func() []Workspace

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{ready, queued, pending, failing, orphans, held, expiry, access} {
		out <- desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for _, w := range c() {
		values := map[*prometheus.Desc]float64{
			ready: 0, queued: float64(w.Queued), pending: float64(w.Pending),
			failing: float64(w.Failing), orphans: float64(w.Orphans), held: float64(w.OrphansHeld),
		}
		if w.Ready {
			values[ready] = 1
		}
		if !w.NextExpiry.IsZero() {
			values[expiry] = time.Until(w.NextExpiry).Seconds()
		}
		if !w.CredentialExpiry.IsZero() {
			values[access] = time.Until(w.CredentialExpiry).Seconds()
		}
		for desc, value := range values {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, w.Name)
		}
	}
}
