package status

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// JSON returns the report for programs.
func (f Fleet) JSON() (string, error) { return asJSON(f) }

// Text returns the report for people. What needs attention comes last, where a terminal shows it.
func (f Fleet) Text(time.Time) string {
	if len(f.Clusters)+len(f.Workspaces) == 0 {
		return "There is no workspace below " + f.Under + ".\n"
	}
	var out strings.Builder
	heading := []string{"CLUSTER", "STATE", "WORKSPACES READY", "NOT IN SYNC", "PINNED", "A DRAIN MOVES", "A DRAIN LEAVES", "AGENT"}
	table(&out, "", append([][]string{heading}, rows(f.Clusters, FleetCluster.row)...))
	section(&out, "Workspaces", rows(f.Workspaces, FleetWorkspace.row))
	section(&out, "A drain would move", f.each(func(w FleetWorkspace) [][]string {
		return rows(w.WouldMove, func(p Problem) []string { return p.Object.row() })
	}))
	for _, part := range []struct {
		title string
		of    func(FleetWorkspace) []Problem
	}{
		{"A drain would leave", func(w FleetWorkspace) []Problem { return w.WouldStay }},
		{"Pinned", func(w FleetWorkspace) []Problem { return w.Pinned }},
		{"Held back since kcp was restored", func(w FleetWorkspace) []Problem { return w.Pending }},
		{"Not in sync", func(w FleetWorkspace) []Problem { return w.NotInSync }},
	} {
		section(&out, part.title, f.each(func(w FleetWorkspace) [][]string { return rows(part.of(w), Problem.row) }))
	}
	section(&out, "Warnings of workspaces", f.each(FleetWorkspace.warnings))
	section(&out, "Passed over", f.each(func(w FleetWorkspace) [][]string { return rows(w.Faults, cell) }))
	section(&out, "Warnings", rows(f.Warnings, cell))
	return out.String()
}

func cell(text string) []string { return []string{text} }

// each returns the rows of all workspaces, with the path in front.
func (f Fleet) each(rowsOf func(FleetWorkspace) [][]string) (all [][]string) {
	for _, w := range f.Workspaces {
		for _, row := range rowsOf(w) {
			all = append(all, append([]string{w.Path}, row...))
		}
	}
	return all
}

func (c FleetCluster) row() []string {
	return []string{
		c.Name, cmp.Or(c.State, "-"), fmt.Sprintf("%d/%d", c.Ready, c.Workspaces), strconv.Itoa(c.NotInSync), strconv.Itoa(c.Pinned),
		strconv.Itoa(c.WouldMove), strconv.Itoa(c.WouldStay), cmp.Or(c.AgentVersion, "-"),
	}
}

func (w FleetWorkspace) row() []string {
	var states []string
	for _, c := range w.Clusters {
		states = append(states, c.Name+": "+c.state())
	}
	if len(w.Faults) > 0 {
		states = append(states, "passed over")
	}
	return []string{w.Path, cmp.Or(strings.Join(states, "; "), "no cluster")}
}

// warnings leaves out a workspace that is being drained or waits after a restore, since other sections tell of that.
func (w FleetWorkspace) warnings() (all [][]string) {
	for _, c := range w.Clusters {
		if len(c.Warnings) > 0 && !c.Spec.Draining && !c.Restored && !c.Stopped {
			all = append(all, []string{c.Name, c.Warnings[0]})
		}
	}
	return all
}
