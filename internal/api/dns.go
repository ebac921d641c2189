package api

const (
	// AnnotationNextBackend, on a workspace's DNS Service that is about to move, says where it will lead, as PODS:PORT.
	AnnotationNextBackend = Prefix + "next-backend"
	// AnnotationNameServer, on the agent's ConfigMap, says whether the installation has a name server.
	AnnotationNameServer = Prefix + "name-server"
)

// The ports of the name server lie below those that Linux gives to outgoing queries.
const (
	FirstDNSPort = 10000
	LastDNSPort  = 32767
)

// DNSServiceLabels returns the labels of a workspace's DNS Service. `syncer unregister` finds the Service by them.
func DNSServiceLabels(target, origin string) map[string]string {
	return map[string]string{
		LabelDNS:                      origin,
		"app.kubernetes.io/name":      "kcp-syncer",
		"app.kubernetes.io/instance":  target,
		"app.kubernetes.io/component": ReservedPrefix + "workspace-" + origin,
	}
}
