package main

import (
	"strings"
	"testing"
)

func TestTableHasMediansAndNoPeerUnlessMeasured(t *testing.T) {
	var all results
	for _, run := range []struct{ agent, floor float64 }{{9, 6}, {5, 4}, {6, 5}} {
		all.add(coldStartRow, agentName, run.agent)
		all.add(coldStartRow, floorName, run.floor)
	}
	var table strings.Builder
	all.print(&table)
	want := "|  | floor | syncer | syncer / floor |\n| --- | --- | --- | --- |\n| cold start of 1,000, s | 5 (4 to 6) | 6 (5 to 9) | 1.25 (1.2 to 1.5) |\n"
	if table.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &table, want)
	}
}
