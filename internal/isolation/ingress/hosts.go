// Package ingress keeps a workspace's Ingresses from taking the requests that are meant for others, and from leading
// to what others have not exposed.
package ingress

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// Resource is that of Ingresses.
const Resource = "ingresses.networking.k8s.io"

// catchAll is the host of a rule that names none, and of an Ingress that has only a default backend.
const catchAll = "*"

// hostAnnotations are those by which a controller serves further hosts. Each has the function that lists them.
var hostAnnotations = map[string]func(value string, rules []string) []string{
	"appgw.ingress.kubernetes.io/hostname-extension":   listed,
	"external-dns.alpha.kubernetes.io/hostname":        listed,
	"haproxy-ingress.github.io/redirect-from":          listed,
	"haproxy-ingress.github.io/redirect-from-regex":    expression,
	"haproxy-ingress.github.io/server-alias":           listed,
	"haproxy-ingress.github.io/server-alias-regex":     expression,
	"ingress.kubernetes.io/redirect-from":              listed,
	"ingress.kubernetes.io/redirect-from-regex":        expression,
	"ingress.kubernetes.io/server-alias":               listed,
	"ingress.kubernetes.io/server-alias-regex":         expression,
	"konghq.com/host-aliases":                          listed,
	"nginx.ingress.kubernetes.io/from-to-www-redirect": withOrWithoutWWW,
	"nginx.ingress.kubernetes.io/server-alias":         listed,
}

// albConditions starts the keys of annotations that hold further conditions of a rule, as JSON.
const albConditions = "alb.ingress.kubernetes.io/conditions."

func listed(value string, _ []string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// expression returns what passes for no hostname, however plain the value looks.
func expression(value string, _ []string) []string { return []string{"~" + value} }

func withOrWithoutWWW(value string, rules []string) (hosts []string) {
	for _, host := range rules {
		switch bare, hasWWW := strings.CutPrefix(host, "www."); {
		case strings.EqualFold(value, "false") || strings.HasPrefix(host, "*"):
		case hasWWW:
			hosts = append(hosts, bare)
		default:
			hosts = append(hosts, "www."+host)
		}
	}
	return hosts
}

// Hosts returns all that an Ingress takes requests or holds a certificate for, sorted.
func Hosts(ingress *unstructured.Unstructured) []string {
	var rules []string
	for _, rule := range field.Path("spec.rules").Maps(ingress.Object) {
		if host := field.Path("host").Text(rule); host != "" {
			rules = append(rules, host)
		} else {
			rules = append(rules, catchAll)
		}
	}
	hosts := slices.Clone(rules)
	if len(rules) == 0 && field.Path("spec.defaultBackend").Get(ingress.Object) != nil {
		hosts = append(hosts, catchAll)
	}
	for _, tls := range field.Path("spec.tls").Maps(ingress.Object) {
		names, _, _ := unstructured.NestedStringSlice(tls, "hosts") // The cluster refuses anything else.
		hosts = append(hosts, names...)
	}
	for key, value := range ingress.GetAnnotations() {
		if list := hostAnnotations[key]; list != nil && value != "" {
			hosts = append(hosts, list(value, rules)...)
		} else if strings.HasPrefix(key, albConditions) {
			hosts = append(hosts, albHosts(value)...)
		}
	}
	for i, host := range hosts {
		hosts[i] = strings.TrimSuffix(strings.ToLower(host), ".")
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// albHosts reads keys in any case, as that controller does.
func albHosts(conditions string) (hosts []string) {
	for _, header := range gjson.Get(strings.ToLower(conditions), "#.hostheaderconfig").Array() {
		for _, host := range header.Get("values").Array() {
			hosts = append(hosts, host.String())
		}
		for _, pattern := range header.Get("regexvalues").Array() {
			hosts = append(hosts, expression(pattern.String(), nil)...)
		}
	}
	return hosts
}

var hostname = regexp.MustCompile(`^(\*|(\*\.)?[\w-]+(\.[\w-]+)*)$`)

// Allowed is the setting hosts. Nil allows any.
type Allowed []string

// Check returns an error for the first host that is not allowed, or of which nobody can tell what it matches.
func (a Allowed) Check(hosts []string) error {
	for _, host := range hosts {
		switch {
		case !hostname.MatchString(host):
			return fmt.Errorf("the host %q is a pattern that could match the hosts of others: name each host, or use a wildcard such as *.shop.example.com", host)
		case a == nil || slices.ContainsFunc(a, func(pattern string) bool { return within(host, pattern) }):
		case len(a) == 0:
			return errors.New("this workspace may use no host: ask the cluster's operator to add one to hosts")
		default:
			return fmt.Errorf("%s is not among those of this workspace: use %s, or ask the cluster's operator to add it to hosts", describe(host), strings.Join(a, " or "))
		}
	}
	return nil
}

// within matches names at any depth below a wildcard of the setting.
func within(host, pattern string) bool {
	suffix, open := strings.CutPrefix(pattern, "*")
	return host == pattern || open && strings.HasSuffix(host, suffix)
}

func describe(host string) string {
	if host == catchAll {
		return "the catch-all host, which a rule with no host or a default backend with no rules takes,"
	}
	return "the host " + host
}

// overlap reports whether one request could match both. The wildcard of an Ingress stands for one label.
func overlap(a, b string) bool { return a == b || covers(a, b) || covers(b, a) }

func covers(wildcard, host string) bool {
	domain, open := strings.CutPrefix(wildcard, "*.")
	_, parent, _ := strings.Cut(host, ".")
	return open && parent == domain
}

// Holder is an Ingress that the cluster has.
type Holder struct {
	Hosts   []string
	Created time.Time
	// Own says that it is the workspace's, and Operators that it is no workspace's.
	Own, Operators bool
}

// Free returns an error for the first host that another had before the workspace, and says nothing of who that is.
// Where the setting hands out hosts, the operator's own wildcards do not stand in the way of the names below them.
func (a Allowed) Free(hosts []string, holders []Holder) error {
	for _, host := range hosts {
		since, held := heldSince(host, holders)
		for _, other := range holders {
			if other.Own || held && since.Before(other.Created) {
				continue
			}
			if slices.ContainsFunc(other.Hosts, func(theirs string) bool {
				return overlap(host, theirs) && (a == nil || !other.Operators || host == theirs || !covers(theirs, host))
			}) {
				return errTaken(host)
			}
		}
	}
	return nil
}

func errTaken(host string) error {
	return fmt.Errorf("%s is taken in this cluster: use another host, or ask the cluster's operator to free it", describe(host))
}

// heldSince returns the age of the workspace's oldest Ingress with that host.
func heldSince(host string, holders []Holder) (since time.Time, held bool) {
	for _, h := range holders {
		if h.Own && slices.Contains(h.Hosts, host) && (!held || h.Created.Before(since)) {
			since, held = h.Created, true
		}
	}
	return since, held
}
