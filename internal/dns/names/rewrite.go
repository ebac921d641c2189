// Package names has the rules of the name server, by which web.shop in a workspace's Pods stands for web.shop-ORIGIN.
package names

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/miekg/dns"
)

// Rules are those of one workspace. They hold for every namespace, so that nothing has to keep them up to date.
type Rules struct {
	Origin, Domain string
	// Server is the URL at which its Pods reach kcp, and Passthrough has namespaces of the cluster. Both keep their names.
	Server      string
	Passthrough []string
	// Relay is an address whose port 443 leads to the Server, or empty.
	Relay string
}

// apiHost returns the host to which kubernetes.default is to lead. Clients dial that name at port 443.
func (r Rules) apiHost() string {
	u, err := url.Parse(r.Server)
	if err != nil {
		return ""
	} else if port := u.Port(); port != "" && port != "443" && r.Relay != "" {
		return r.Relay
	}
	return u.Hostname()
}

// serviceName returns the full name of the cluster's Service that a URL may stand for, or nothing.
func serviceName(server, domain string) string {
	u, err := url.Parse(server)
	if err != nil {
		return ""
	}
	host := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), "."+domain)
	name, qualified := strings.CutSuffix(host, ".svc")
	if !qualified && strings.Count(name, ".") != 1 {
		return ""
	}
	return name + ".svc." + domain
}

// Rewriter applies Rules to names that have their final dot.
type Rewriter struct {
	// kept matches the names that are left alone, upstream the others that get the origin, and mapped those that have it. The
	// groups of the last two are what comes before the origin, and svc or pod.
	kept, upstream, mapped *regexp.Regexp
	down, up, zone         string
	// apiName is the full name of kubernetes.default, and apiHost where it leads. apiService is the cluster's Service that apiHost
	// may stand for.
	apiName, apiHost, apiService string
}

// NewRewriter needs namespaces that are DNS labels.
func NewRewriter(r Rules) *Rewriter {
	origin := regexp.QuoteMeta(r.Origin)
	suffix := `\.(svc|pod)\.` + regexp.QuoteMeta(r.Domain)
	kept := []string{`.+-` + origin + suffix}
	if name := serviceName(r.Server, r.Domain); name != "" {
		kept = append(kept, regexp.QuoteMeta(name))
	}
	for _, namespace := range r.Passthrough {
		kept = append(kept, `.+\.`+namespace+suffix)
	}
	return &Rewriter{
		kept: regexp.MustCompile(`^(` + strings.Join(kept, "|") + `)\.$`),
		// A namespace of more than 54 characters has no room for the origin.
		upstream: regexp.MustCompile(`^(.+\.[^.]{1,54})` + suffix + `\.$`),
		mapped:   regexp.MustCompile(`^(.+)-` + origin + suffix + `\.$`),
		down:     "${1}-" + r.Origin + ".${2}." + r.Domain + ".",
		up:       "${1}.${2}." + r.Domain + ".",
		zone:     r.Domain + ".",

		apiName: "kubernetes.default.svc." + r.Domain + ".", apiHost: r.apiHost(), apiService: serviceName(r.Server, r.Domain),
	}
}

// Down returns the name to ask the cluster's DNS for. That is never the name of the cluster's own API server.
func (w *Rewriter) Down(name string) string {
	if lower := strings.ToLower(name); lower == w.apiName || w.upstream.MatchString(lower) && !w.kept.MatchString(lower) {
		return w.upstream.ReplaceAllString(lower, w.down)
	}
	return name
}

// Up turns the cluster's answer into one to a question that Down has changed.
func (w *Rewriter) Up(answer *dns.Msg, question dns.Question) {
	answer.Question = []dns.Question{question}
	restore := func(name *string) {
		if *name = w.mapped.ReplaceAllString(*name, w.up); strings.EqualFold(*name, question.Name) {
			*name = question.Name
		}
	}
	for _, section := range [][]dns.RR{answer.Answer, answer.Ns, answer.Extra} {
		for _, record := range section {
			restore(&record.Header().Name)
			switch record := record.(type) {
			case *dns.CNAME:
				restore(&record.Target)
			case *dns.SRV:
				restore(&record.Target)
			}
		}
	}
}
