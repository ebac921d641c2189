package webhook

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// blindSpots are the requests that a hook sees in a plain cluster, and that never reach kcp.
var blindSpots = []struct {
	operation   admissionv1.OperationType
	subresource []string
	words       string
}{
	{admissionv1.Create, []string{""}, "the Pods that a cluster's controllers make, such as a Deployment's"},
	{admissionv1.Connect, []string{"exec", "attach", "portforward"}, "exec, attach and port-forward, which the gateway serves"},
	{admissionv1.Connect, []string{"proxy"}, "a Pod's proxy"},
	{admissionv1.Create, []string{"eviction"}, "evictions"},
	{admissionv1.Update, []string{"ephemeralcontainers", "resize"}, "ephemeral containers and resizing"},
}

// BlindSpots says what the hook asks for and is not called for. It is empty if there is no such thing.
func (c Call) BlindSpots() string {
	var missed []string
	for _, spot := range blindSpots {
		if slices.ContainsFunc(spot.subresource, func(subresource string) bool { return c.coversPods(spot.operation, subresource) }) {
			missed = append(missed, spot.words)
		}
	}
	if missed == nil {
		return ""
	}
	return fmt.Sprintf("the webhook %s is not called for %s", c.Name, strings.Join(missed, ", nor for "))
}

func (c Call) coversPods(operation admissionv1.OperationType, subresource string) bool {
	return slices.ContainsFunc(c.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return names(rule.Operations, operation) && names(rule.APIGroups, "") && slices.ContainsFunc(rule.Resources, func(pattern string) bool {
			resource, sub, _ := strings.Cut(pattern, "/")
			return names([]string{resource}, "pods") && names([]string{sub}, subresource)
		})
	})
}

func names[S ~string](patterns []S, name S) bool {
	return slices.Contains(patterns, name) || slices.Contains(patterns, "*")
}
