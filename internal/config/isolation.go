package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Isolation holds the settings that keep one workspace out of another's way. A list that is empty allows nothing,
// and one that is nil has the default.
type Isolation struct {
	// IsolateNetwork keeps the Pods of other workspaces from connecting to this workspace's Pods. It defaults to true.
	IsolateNetwork *bool `json:"isolateNetwork,omitempty"`
	// Hosts lists the hostnames that the workspace may use in Ingresses. "*.shop.example.com" allows every name below
	// shop.example.com, "*" allows all, and an empty list allows none. By default, the workspace may use any hostname that is free.
	Hosts []string `json:"hosts,omitzero"`
	// PriorityClasses lists the classes that the Pods may use. An entry may end in "*", and matches a class that starts with "system-"
	// only if the entry starts so too. An empty list allows none. By default, all but the system classes are allowed.
	PriorityClasses []string `json:"priorityClasses,omitzero"`
	// NodeSelector holds node labels that are added to the selector of each of the workspace's Pods.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Quota is one budget for all of the workspace's namespaces in this cluster, written like the spec.hard of a ResourceQuota.
	Quota map[string]Quantity `json:"quota,omitempty"`
}

// Quantity is an amount as Kubernetes writes it, such as 10, 500m or 8Gi.
type Quantity string

// IsolatesNetwork returns IsolateNetwork, or its default.
func (i Isolation) IsolatesNetwork() bool { return i.IsolateNetwork == nil || *i.IsolateNetwork }

// Budget returns Quota, which must be valid, as a ResourceQuota has it.
func (i Isolation) Budget() corev1.ResourceList {
	budget := corev1.ResourceList{}
	for name, amount := range i.Quota {
		budget[corev1.ResourceName(name)] = resource.MustParse(string(amount))
	}
	return budget
}

// withDefaults lets a workspace's own lists replace the shared ones, and its maps win key by key.
func (i Isolation) withDefaults(shared Isolation) Isolation {
	i.IsolateNetwork = cmp.Or(i.IsolateNetwork, shared.IsolateNetwork)
	if i.Hosts == nil {
		i.Hosts = shared.Hosts
	}
	if i.PriorityClasses == nil {
		i.PriorityClasses = shared.PriorityClasses
	}
	i.NodeSelector, i.Quota = overlay(shared.NodeSelector, i.NodeSelector), overlay(shared.Quota, i.Quota)
	return i
}

func (i Isolation) validate() error {
	return cmp.Or(
		at("hosts", validateItems(i.Hosts, validateHost)),
		at("priorityClasses", validateItems(i.PriorityClasses, validatePriorityClass)),
		at("nodeSelector", validateEach(i.NodeSelector, validateNodeLabel)),
		at("quota", validateEach(i.Quota, validateQuota)),
	)
}

func validateHost(pattern string) error {
	name := strings.TrimPrefix(pattern, "*.")
	if _, err := netip.ParseAddr(name); pattern != "*" && (err == nil || len(validation.IsDNS1123Subdomain(name)) > 0) {
		return fmt.Errorf(`hosts has %q, which is no hostname: write it in lower case, like shop.example.com, "*.shop.example.com" or "*"`, pattern)
	}
	return nil
}

func validatePriorityClass(pattern string) error {
	name := pattern
	if prefix, open := strings.CutSuffix(pattern, "*"); open {
		name = prefix + "a"
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("priorityClasses has %q, which is not the name of a PriorityClass: write it like batch-low or batch-*", pattern)
	}
	return nil
}

func validateNodeLabel(key, value string) error {
	if problems := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)); len(problems) > 0 {
		return fmt.Errorf("nodeSelector %q=%q is not a valid label: %s", key, value, problems[0])
	}
	return nil
}

// quotaAmounts and quotaCounts are the names without a slash that a ResourceQuota takes, besides those of huge pages.
var (
	quotaAmounts = []string{
		"cpu", "memory", "ephemeral-storage", "requests.cpu", "requests.memory", "requests.ephemeral-storage", "requests.storage",
		"limits.cpu", "limits.memory", "limits.ephemeral-storage",
	}
	quotaCounts = []string{
		"pods", "services", "services.nodeports", "services.loadbalancers", "persistentvolumeclaims", "configmaps", "secrets",
		"replicationcontrollers", "resourcequotas",
	}
)

func validateQuota(name string, text Quantity) error {
	if problems := validation.IsQualifiedName(name); len(problems) > 0 {
		return fmt.Errorf("quota %q is not the name of a resource: %s", name, problems[0])
	}
	if !strings.Contains(name, "/") && !strings.HasPrefix(strings.TrimPrefix(name, "requests."), corev1.ResourceHugePagesPrefix) {
		if err := oneOf("quota", name, slices.Concat(quotaAmounts, quotaCounts)...); err != nil {
			return err
		}
	}
	amount, err := resource.ParseQuantity(string(text))
	if err != nil || amount.Sign() < 0 {
		return fmt.Errorf("quota %s is %q, which is no amount: write it like 10, 500m or 8Gi", name, text)
	}
	if counted := slices.Contains(quotaCounts, name) || strings.Contains(name, "/"); counted && amount.MilliValue()%1000 != 0 && !strings.HasSuffix(name, "storage") {
		return fmt.Errorf("quota %s is %s, but counts objects or devices: use a whole number", name, text)
	}
	return nil
}
