package field

import (
	"fmt"
	"testing"
)

func TestParse(t *testing.T) {
	for text, valid := range map[string]bool{
		"spec": true, "spec.ports[*].nodePort": true, "": false, "spec.": false, "spec.ports[*]": false, "spec.ports[0].a": false,
	} {
		if _, err := Parse(text); (err == nil) != valid {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestItemsPairByNameAndElseByPosition(t *testing.T) {
	type object = map[string]any
	obj := object{"ports": []any{object{"name": "a"}, object{}, "no map", object{"name": "new"}}}
	other := object{"ports": []any{object{"port": 1}, object{"port": 2}, object{"name": "a", "port": 3}}}
	var paired []any
	Path("ports[*].port").VisitBoth(obj, other, func(_, other object, key string) { paired = append(paired, other[key]) })
	if got := fmt.Sprint(paired); got != "[3 2 <nil>]" {
		t.Errorf("got %s", got)
	}
}

func TestAQuotedNameKeepsItsDots(t *testing.T) {
	hard := map[string]any{"count/jobs.batch": 1, "count/jobs": 2}
	Path("hard.'count/jobs.batch'").Remove(map[string]any{"hard": hard})
	if got := fmt.Sprint(hard); got != "map[count/jobs:2]" {
		t.Errorf("got %s", got)
	}
}
