package credentials

import corev1 "k8s.io/api/core/v1"

// Current returns the kubeconfig that the agent makes of an applied Secret, and of that with the RenewedName.
func Current(applied, renewed corev1.Secret) []byte {
	return newCredential(applied, string(renewed.Data[tokenKey])).kubeconfig
}
