package install

import (
	"fmt"

	"github.com/kcp-syncer/syncer/internal/rules/names"
)

// The Pod's own resolv.conf names the cluster's DNS. CoreDNS cannot drop an answer for the name in it, so it answers no
// reverse lookup: that of a neighbour's address would give the neighbour's names.
const corefileFormat = `.:%[1]d {
    errors
    health :%[2]d {
        lameduck 5s
    }
    rewrite stop name regex %[3]s {1}.
    rewrite stop {
        name regex %[4]s {1}-%[6]s.{2}.%[7]s.
        answer name %[5]s {1}.{2}.%[7]s.
        answer value %[5]s {1}.{2}.%[7]s.
    }
    template ANY ANY in-addr.arpa ip6.arpa {
        rcode NXDOMAIN
    }
    forward . /etc/resolv.conf
}
`

func (i Installation) corefile(w Workspace) string {
	p := names.Rules{Origin: w.Origin, Domain: i.ClusterDomain, Server: w.Server, Passthrough: i.DNSPassthrough}.Patterns()
	return fmt.Sprintf(corefileFormat, dnsPort, port, p.Kept, p.Upstream, p.Mapped, w.Origin, i.ClusterDomain)
}
