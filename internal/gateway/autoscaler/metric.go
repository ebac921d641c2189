package autoscaler

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// side is the field in which a metric of v2 has its amounts, and the prefix of their names in v1.
type side string

const (
	target  side = "target"
	current side = "current"
)

// move is a field of a metric's source that has another place in v2.
type move struct{ v1, v2 string }

// moves returns those of one kind of source. A field such as a resource's name stays where it is.
func (s side) moves(source string) []move {
	amount := func(v1, v2 string) move { return move{string(s) + v1, string(s) + "." + v2} }
	name, selector := move{"metricName", "metric.name"}, move{"selector", "metric.selector"}
	value, average := amount("Value", "value"), amount("AverageValue", "averageValue")
	switch source {
	case "pods":
		return []move{name, selector, average}
	case "object":
		return []move{{"target", "describedObject"}, name, selector, value, {"averageValue", average.v2}}
	case "external":
		return []move{name, {"metricSelector", selector.v2}, value, average}
	default:
		return []move{average, amount("AverageUtilization", "averageUtilization")}
	}
}

// eachSource returns the metrics with each source replaced.
func eachSource(metrics []any, convert func(name string, source map[string]any) map[string]any) (converted []any) {
	for _, metric := range metrics {
		fields, _ := metric.(map[string]any)
		made := map[string]any{"type": fields["type"]}
		for name, value := range fields {
			if source, is := value.(map[string]any); is {
				made[name] = convert(name, source)
			}
		}
		converted = append(converted, made)
	}
	return converted
}

// rearrange copies a source, with each field that has a move in its other place.
func rearrange(source map[string]any, moves []move, ends func(move) (from, to string)) map[string]any {
	made := map[string]any{}
	for _, m := range append(moves, move{"name", "name"}, move{"container", "container"}) {
		from, to := ends(m)
		if value, found, _ := unstructured.NestedFieldNoCopy(source, strings.Split(from, ".")...); found && value != nil {
			_ = unstructured.SetNestedField(made, value, strings.Split(to, ".")...) // No move ends inside another's value.
		}
	}
	return made
}

func (s side) toV1(metrics []any) []any {
	return eachSource(metrics, func(name string, source map[string]any) map[string]any {
		return rearrange(source, s.moves(name), func(m move) (string, string) { return m.v2, m.v1 })
	})
}

func (s side) toV2(metrics []any) []any {
	return eachSource(metrics, func(name string, source map[string]any) map[string]any {
		made := rearrange(source, s.moves(name), func(m move) (string, string) { return m.v1, m.v2 })
		amounts, _ := made[string(s)].(map[string]any)
		if amounts["value"] == "0" && amounts["averageValue"] != nil { // v1 cannot leave the value out.
			delete(amounts, "value")
		}
		if s == target && amounts != nil {
			amounts["type"] = targetType(name, amounts)
		}
		return made
	})
}

func targetType(source string, amounts map[string]any) string {
	switch {
	case amounts["averageUtilization"] != nil:
		return "Utilization"
	case amounts["value"] != nil && (source != "object" || amounts["averageValue"] == nil):
		return "Value"
	default:
		return "AverageValue"
	}
}

// cpuUtilization returns the percentage that v1 has a field for, or nil for any other metric.
func (s side) cpuUtilization(metric any) any {
	fields, _ := metric.(map[string]any)
	if name, _, _ := unstructured.NestedString(fields, "resource", "name"); name != "cpu" || fields["type"] != "Resource" {
		return nil
	}
	percentage, _, _ := unstructured.NestedFieldNoCopy(fields, "resource", string(s), "averageUtilization")
	return percentage
}

func (s side) cpuMetric(percentage any) any {
	return s.toV2([]any{map[string]any{"type": "Resource", "resource": map[string]any{"name": "cpu", string(s) + "AverageUtilization": percentage}}})[0]
}
