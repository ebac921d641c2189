package api

// APIServerService is the name of the Service that stands for a workspace's API server, in its Namespace default.
const APIServerService = "kubernetes"

// APIServerNames returns the names by which Pods dial that Service, and which the server's certificate should therefore have.
func APIServerNames(clusterDomain string) []string {
	const name = APIServerService + ".default"
	return []string{APIServerService, name, name + ".svc", name + ".svc." + clusterDomain}
}
