package kinds

// APIServerResources each have an object that stands for a workspace's API server, in its Namespace default.
var APIServerResources = []string{Services, Endpoints, EndpointSlices}
