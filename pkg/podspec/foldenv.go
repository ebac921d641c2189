package podspec

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// maxInlinedBytes bounds folding in one PodSpec: forty lines of A=$(A)$(A) would come to a terabyte.
const maxInlinedBytes = 1 << 20

// An environment folds a container's variables so that no name is given twice, and each ends with the value
// that the kubelet would have given it. The kubelet goes down the list: a reference sees the latest
// definition above it, and the last definition wins.
//
// So the last definition of each name stays in its place, and an earlier one is written out in the values
// that refer to it. Where that cannot be done, because only the kubelet will know the value, the earlier
// one stays too, under a name of its own.
type environment struct {
	definitions []*definition
	last        map[string]*definition
	budget      *int
}

type definition struct {
	*object
	name     string
	position int
	injected bool
	value    []boundTerm
	replaces *definition
	// alias is the name under which a replaced definition stays.
	alias string
}

// A boundTerm knows the definition that it refers to. There is none for literal text, and for a name that
// comes from envFrom, from a Service or from nowhere.
type boundTerm struct {
	term
	target *definition
}

func newEnvironment(budget *int) *environment {
	return &environment{last: map[string]*definition{}, budget: budget}
}

func (e *environment) define(variable *object, injected bool) {
	d := &definition{object: variable, name: variable.text("name"), position: len(e.definitions), injected: injected}
	d.replaces = e.last[d.name]
	if d.replaces != nil && d.has("valueFrom") && reflect.DeepEqual(d.fields, d.replaces.fields) {
		return
	}
	for _, t := range parseTerms(d.text("value")) {
		bound := boundTerm{term: t}
		if t.isReference {
			bound.target = e.last[t.text]
		}
		d.value = append(d.value, bound)
	}
	e.definitions = append(e.definitions, d)
	e.last[d.name] = d
}

// fold goes up the list, since only the definitions below one can tell whether it has to stay.
func (e *environment) fold() []any {
	var folded []any
	for _, d := range slices.Backward(e.definitions) {
		if e.replaced(d) && d.alias == "" {
			continue
		}
		// The kubelet skips an optional source that is missing, and no single entry can say "or else".
		if d.optional() && (d.alias != "" || d.replaces != nil && !d.replaces.injected) {
			d.fail("name", "is %q, which is set twice and once from an optional source: set it once", d.name)
		}
		if slices.ContainsFunc(d.value, func(t boundTerm) bool { return e.replaced(t.target) }) {
			var value strings.Builder
			e.write(&value, d.value, d)
			d.fields["value"] = value.String()
		}
		if d.alias != "" {
			d.fields["name"] = d.alias
		}
		folded = append(folded, d.fields)
	}
	slices.Reverse(folded)
	return folded
}

func (e *environment) replaced(d *definition) bool { return d != nil && e.last[d.name] != d }

// write spells the terms as they must read in the value of user.
func (e *environment) write(value *strings.Builder, terms []boundTerm, user *definition) {
	for _, t := range terms {
		if *e.budget -= len(t.text) + 1; *e.budget < 0 {
			user.fail("value", "grows past %d bytes once repeated variables are written out: set each once", maxInlinedBytes)
			return
		}
		switch {
		case !e.replaced(t.target):
			value.WriteString(t.String())
		case e.canInline(t.target, user):
			e.write(value, t.target.value, user)
		default:
			value.WriteString(term{text: e.keep(t.target), isReference: true}.String())
		}
	}
}

// canInline reports whether d's value would mean the same further down, in user. It would not if it refers
// to a name that the list defines only in between.
func (e *environment) canInline(d, user *definition) bool {
	return !d.has("valueFrom") && !slices.ContainsFunc(d.value, func(t boundTerm) bool {
		*e.budget--
		later := e.last[t.text]
		return t.isReference && t.target == nil && later != nil && later.position < user.position
	})
}

// keep makes a replaced definition stay, and returns its alias: KCP_SYNCER_2_A for the second that A has.
func (e *environment) keep(d *definition) string {
	if d.alias != "" {
		return d.alias
	}
	ordinal := 0
	for earlier := d; earlier != nil; earlier = earlier.replaces {
		ordinal++
		*e.budget--
	}
	d.alias = fmt.Sprintf("KCP_SYNCER_%d_%s", ordinal, d.name)
	if taken := e.last[d.alias]; taken != nil {
		taken.fail("name", "is %q, which the syncer needs for an earlier value of %q: choose another", d.alias, d.name)
	}
	return d.alias
}

func (d *definition) optional() bool {
	return slices.ContainsFunc([]string{"configMapKeyRef", "secretKeyRef", "fileKeyRef"}, func(source string) bool {
		return d.child("valueFrom", source).flag("optional")
	})
}
