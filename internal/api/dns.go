package api

const (
	// AnnotationNextBackend, on a workspace's DNS Service that is about to move, says where it will lead, as PODS:PORT.
	AnnotationNextBackend = Prefix + "next-backend"
	// AnnotationNameServer, on the agent's ConfigMap, says whether the installation has a name server.
	AnnotationNameServer = Prefix + "name-server"
	// AnnotationHostsImage, on the name server's Pods, names the image of the init container that writes a Pod's /etc/hosts.
	AnnotationHostsImage = Prefix + "hosts-image"
	// AnnotationHostsFile, on a StatefulSet's copy and then on its original, says that its Pods have that container.
	AnnotationHostsFile = Prefix + "hosts-file"
)

// The ports of the name server lie below those that Linux gives to outgoing queries.
const (
	FirstDNSPort = 10000
	LastDNSPort  = 32767
)
