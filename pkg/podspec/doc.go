// Package podspec finds the PodSpecs in any Kubernetes object, lists what they refer to, and rewrites them
// so that their Pods take a kcp workspace for their API server.
//
// It works on unstructured objects, because a round trip through corev1.PodSpec would drop the fields that
// the type does not know. It takes no type in them on trust, talks to no server, and depends on neither
// time nor map order.
package podspec
