package main

import (
	"strings"
	"testing"
)

func TestTableHasMediansAndNoPeerUnlessMeasured(t *testing.T) {
	var all results
	for _, seconds := range []float64{9, 5, 6} {
		all.add(coldStartRow, agentName, seconds)
		all.add(coldStartRow, floorName, 4)
	}
	var table strings.Builder
	all.print(&table)
	want := "|  | floor | syncer | syncer / floor |\n| --- | --- | --- | --- |\n| cold start of 1,000, s | 4 | 6 (5 to 9) | 1.50 |\n"
	if table.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &table, want)
	}
}
