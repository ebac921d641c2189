package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The rows that are plotted.
const (
	coldStartRow = "cold start of 1,000, s"
	editRow      = "edit down, median, ms"
	statusRow    = "status up, median, ms"
)

const cpuRow = "CPU for the cold start, s"

var columns = []string{floorName, agentName, peerName}

type series []float64

// percentile is by nearest rank.
func (s series) percentile(p float64) float64 {
	return slices.Sorted(slices.Values(s))[max(int(math.Ceil(p/100*float64(len(s))))-1, 0)]
}

func (s series) String() string {
	if len(s) == 0 {
		return ""
	}
	if slices.Min(s) == slices.Max(s) {
		return short(s[0])
	}
	return fmt.Sprintf("%s (%s to %s)", short(s.percentile(50)), short(slices.Min(s)), short(slices.Max(s)))
}

func short(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

// row has one value for each run, by contender.
type row struct {
	Name string            `json:"name"`
	Runs map[string]series `json:"runs"`
}

// ratio compares two contenders run by run, since a machine's speed drifts less within a run than between them.
func (r row) ratio(a, b string) string {
	var ratios series
	for i := range min(len(r.Runs[a]), len(r.Runs[b])) {
		if r.Runs[b][i] == 0 {
			return ""
		}
		ratios = append(ratios, r.Runs[a][i]/r.Runs[b][i])
	}
	return ratios.String()
}

type results []row

func (rs *results) add(name, contender string, value float64) {
	fmt.Fprintf(os.Stderr, "  %s, %s: %s\n", contender, name, short(value))
	i := slices.IndexFunc(*rs, func(r row) bool { return r.Name == name })
	if i < 0 {
		i, *rs = len(*rs), append(*rs, row{Name: name, Runs: map[string]series{}})
	}
	(*rs)[i].Runs[contender] = append((*rs)[i].Runs[contender], value)
}

// print writes a Markdown table of medians, with the least and greatest value.
func (rs results) print(w io.Writer) {
	width := 4
	if slices.ContainsFunc(rs, func(r row) bool { return len(r.Runs[peerName]) > 0 }) {
		width = 6
	}
	line := func(cells ...string) { _, _ = fmt.Fprintf(w, "| %s |\n", strings.Join(cells[:width], " | ")) }
	line("", floorName, agentName, "syncer / floor", peerName, "peer / syncer")
	line(slices.Repeat([]string{"---"}, 6)...)
	for _, r := range rs {
		line(r.Name, r.Runs[floorName].String(), r.Runs[agentName].String(), r.ratio(agentName, floorName), r.Runs[peerName].String(), r.ratio(peerName, agentName))
	}
}

func (rs results) save(folder string) error {
	data, err := json.MarshalIndent(rs, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, "results.json"), append(data, '\n'), 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "bench.svg"), []byte(rs.plot()), 0o644)
}

// plot draws the medians of three rows as bars, each row to a scale of its own.
func (rs results) plot() string {
	colours := map[string]string{floorName: "#999999", agentName: "#0072b2", peerName: "#e69f00"}
	var body strings.Builder
	y := 0
	for _, r := range rs {
		if r.Name != coldStartRow && r.Name != editRow && r.Name != statusRow {
			continue
		}
		y += 30
		fmt.Fprintf(&body, "<text x='10' y='%d' font-weight='bold'>%s</text>\n", y, r.Name)
		longest := 0.0
		for _, runs := range r.Runs {
			longest = max(longest, runs.percentile(50))
		}
		for _, name := range columns {
			if len(r.Runs[name]) == 0 {
				continue
			}
			y += 22
			median := r.Runs[name].percentile(50)
			width := 460 * median / longest
			fmt.Fprintf(&body, "<text x='10' y='%d'>%s</text><rect x='70' y='%d' width='%.0f' height='16' fill='%s'/><text x='%.0f' y='%d'>%s</text>\n",
				y, name, y-13, width, colours[name], 76+width, y, short(median))
		}
	}
	return fmt.Sprintf("<svg xmlns='http://www.w3.org/2000/svg' width='600' height='%d' font-family='sans-serif' font-size='14'>\n"+
		"<rect width='100%%' height='100%%' fill='white'/>\n%s</svg>\n", y+16, body.String())
}
