package harness

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// CredentialsDir is where Kubernetes clients look for a Pod's credentials.
const CredentialsDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// Credentials waits for the Secret that the first container of a copy's PodSpec mounts at CredentialsDir, and
// returns it. podSpec is a path such as ".spec.template.spec".
func (s *Side) Credentials(ref, podSpec string) Object {
	s.t.Helper()
	workload := s.Await(ref)
	volume := workload.Field(fmt.Sprintf("%s.containers[0].volumeMounts[?(@.mountPath==%q)].name", podSpec, CredentialsDir))
	secret := workload.Field(fmt.Sprintf("%s.volumes[?(@.name==%q)].secret.secretName", podSpec, volume))
	if secret == "" {
		s.t.Fatalf("%s mounts no Secret at %s:\n%s", ref, CredentialsDir, workload)
	}
	return s.Await("secret/" + secret)
}

// Claims is what a ServiceAccount token says of itself.
type Claims struct {
	Subject    string   `json:"sub"`
	Audiences  []string `json:"aud"`
	IssuedAt   int64    `json:"iat"`
	Expiry     int64    `json:"exp"`
	Kubernetes struct {
		Secret struct {
			Name string `json:"name"`
		} `json:"secret"`
	} `json:"kubernetes.io"`
}

// ClaimsOf decodes a token without verifying it.
func ClaimsOf(t *testing.T, token string) Claims {
	t.Helper()
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		t.Fatalf("the token has %d parts, want 3", len(parts))
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	must(t, err)
	var claims Claims
	must(t, json.Unmarshal(payload, &claims))
	return claims
}
