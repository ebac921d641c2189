package install

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// A namespace of more than 54 characters has no room for the origin. The Pod's own resolv.conf names the cluster's DNS.
const corefileFormat = `.:%[1]d {
    errors
    health :%[2]d {
        lameduck 5s
    }
    rewrite stop name regex ^(%[3]s)\.$ {1}.
    rewrite stop {
        name regex ^(.+\.[^.]{1,54})\.(svc|pod)\.%[5]s\.$ {1}-%[4]s.{2}.%[6]s.
        answer name ^(.+)-%[4]s\.(svc|pod)\.%[5]s\.$ {1}.{2}.%[6]s.
        answer value ^(.+)-%[4]s\.(svc|pod)\.%[5]s\.$ {1}.{2}.%[6]s.
    }
    forward . /etc/resolv.conf
}
`

// corefile returns rules that hold for every namespace, so that nothing has to keep them up to date.
func (i Installation) corefile(w Workspace) string {
	domain := regexp.QuoteMeta(i.ClusterDomain)
	unchanged := `.+-` + w.Origin + `\.(?:svc|pod)\.` + domain
	if name := serviceName(w.Server, i.ClusterDomain); name != "" {
		unchanged += "|" + regexp.QuoteMeta(name)
	}
	for _, namespace := range i.DNSPassthrough {
		unchanged += `|.+\.` + namespace + `\.(?:svc|pod)\.` + domain
	}
	return fmt.Sprintf(corefileFormat, dnsPort, port, unchanged, w.Origin, domain, i.ClusterDomain)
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
