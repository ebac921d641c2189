package status

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/printable"
)

// JSON returns the report for programs.
func (r Report) JSON() (string, error) { return asJSON(r) }

func asJSON(report any) (string, error) {
	data, err := json.MarshalIndent(report, "", "  ")
	var out strings.Builder
	// JSON escapes only the ASCII control characters.
	for line := range strings.SplitSeq(string(data), "\n") {
		out.WriteString(printable.Line(line) + "\n")
	}
	return out.String(), err
}

// Text returns the report for people.
func (r Report) Text(now time.Time) string {
	var out strings.Builder
	clusters := [][]string{{"CLUSTER", "STATE", "HEARTBEAT", "PLACED", "NOT IN SYNC", "KUBERNETES", "AGENT"}}
	var warnings, webhooks [][]string
	for _, c := range r.Clusters {
		clusters = append(clusters, []string{
			c.Name, c.state(), c.heartbeat(now), strconv.Itoa(c.Placed), strconv.Itoa(c.NotInSync),
			cmp.Or(c.KubernetesVersion, "-"), cmp.Or(c.AgentVersion, "-"),
		})
		if c.Webhooks != "" {
			webhooks = append(webhooks, []string{c.Name, c.Webhooks})
		}
		for _, warning := range c.Warnings {
			warnings = append(warnings, []string{c.Name, warning})
		}
	}
	if r.Clusters == nil {
		clusters = [][]string{{"You may not read the SyncTargets, so the state of the clusters is left out."}}
	} else if len(r.Clusters) == 0 {
		clusters = [][]string{{"This workspace has no cluster: add one with syncer register."}}
	}
	table(&out, "", clusters)
	section(&out, "Webhooks", webhooks)
	section(&out, "Warnings", warnings)
	section(&out, "Held back since kcp was restored", rows(r.Pending, Problem.row))
	for _, p := range r.Placements {
		section(&out, "Placement "+p.Name+" ("+p.Mode+")", rows(p.Clusters, PlacementCluster.row))
	}
	section(&out, "Rollouts", rows(r.Rollouts, Problem.row))
	section(&out, "Unfinished moves", rows(r.Moves, Problem.row))
	section(&out, "Pinned", rows(r.Pinned, Problem.row))
	section(&out, "Waiting for a cluster", rows(r.Waiting, Problem.row))
	if r.Namespace != "" {
		section(&out, "Where each runs", rows(r.Running, Object.row))
	}
	section(&out, "Not in sync", rows(r.NotInSync, Problem.row))
	section(&out, "Placed on a cluster that has no SyncTarget", rows(r.UnknownTarget, Object.row))
	section(&out, "Placed nowhere; label them or their Namespace "+api.LabelTarget+"=CLUSTER", rows(r.Unplaced, Object.row))
	if len(r.KeptUpstream) > 0 {
		fmt.Fprintf(&out, "\nKept upstream by an empty label: %d\n", len(r.KeptUpstream))
	}
	section(&out, "Could not be read", rows(r.Unread, cell))
	return out.String()
}

func (c Cluster) state() string {
	state := "NotReady"
	if c.Stopped {
		state = "Stopped"
	} else if c.Stale {
		state = "Stale"
	} else if c.Ready {
		state = "Ready"
	}
	for _, mode := range []struct {
		name string
		on   bool
	}{{"Default", c.Spec.Default}, {"Unschedulable", c.Spec.Unschedulable}, {"Paused", c.Spec.Paused}, {"Draining", c.Spec.Draining}, {"Removing", c.Spec.Removing}, {"Restored", c.Restored}} {
		if mode.on {
			state += "," + mode.name
		}
	}
	return state
}

func (c Cluster) heartbeat(now time.Time) string {
	if c.LastHeartbeatTime.IsZero() {
		return "never"
	}
	return duration.HumanDuration(max(0, now.Sub(c.LastHeartbeatTime.Time))) + " ago"
}

func (o Object) row() []string {
	row := []string{path.Join(o.Namespace, o.Resource, o.Name)}
	if o.Target != "" {
		row = append(row, o.Target)
	}
	return row
}

func (c PlacementCluster) row() []string {
	const most = 5
	runs := "nothing"
	if c.Objects > 0 {
		runs = fmt.Sprintf("%d placed in %s", c.Objects, strings.Join(c.Namespaces[:min(len(c.Namespaces), most)], ", "))
	}
	if more := len(c.Namespaces) - most; more > 0 {
		runs += fmt.Sprintf(" and %d more", more)
	}
	if c.PassedOver == "" {
		return []string{c.Name, runs}
	}
	return []string{c.Name, runs, "passed over: it " + c.PassedOver}
}

func (p Problem) row() []string {
	if p.FromEvent {
		p.Message += " (from an Event)"
	}
	return append(p.Object.row(), p.Reason, p.Message)
}

func rows[T any](items []T, row func(T) []string) [][]string {
	all := make([][]string, len(items))
	for i, item := range items {
		all[i] = row(item)
	}
	return all
}

func section(out *strings.Builder, title string, rows [][]string) {
	if len(rows) > 0 {
		fmt.Fprintf(out, "\n%s:\n", title)
		table(out, "  ", rows)
	}
}

func table(out *strings.Builder, indent string, rows [][]string) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, text := range row {
			row[i] = printable.Line(text)
		}
		_, _ = fmt.Fprintln(w, indent+strings.Join(row, "\t"))
	}
	_ = w.Flush() // A Builder never fails.
}
