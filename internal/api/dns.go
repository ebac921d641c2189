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
