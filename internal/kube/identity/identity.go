// Package identity gets upstream tokens for Pods and says when they are due for renewal. A token states
// its own lifetime, ServiceAccount and anchor, so nothing about it needs to be remembered.
package identity

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// Claims is what a token says of itself. Its signature is upstream's to check.
type Claims struct {
	Audiences  []string `json:"aud"`
	IssuedAt   int64    `json:"iat"`
	Expiry     int64    `json:"exp"`
	Kubernetes struct {
		Namespace string `json:"namespace"`
		Account   Named  `json:"serviceaccount"`
		Anchor    Named  `json:"secret"`
	} `json:"kubernetes.io"`

	jitter float64 // from 0 to 1, and the same each time that the token is read
}

// Named identifies an upstream object.
type Named struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

var errNotAToken = errors.New("not a ServiceAccount token with a lifetime")

// Parse reads a token. Its error never quotes the token.
func Parse(token string) (Claims, error) {
	var claims Claims
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return claims, errNotAToken
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expiry <= claims.IssuedAt {
		return Claims{}, errNotAToken
	}
	claims.jitter = float64(crc32.ChecksumIEEE([]byte(token))) / math.MaxUint32
	return claims, nil
}

// Due returns the time for renewal, between 40% and 50% of the lifetime that the server granted. So at
// least half of it is left for an outage, and tokens that were issued together drift apart.
func (c Claims) Due() time.Time {
	lifetime := time.Duration(c.Expiry-c.IssuedAt) * time.Second
	return time.Unix(c.IssuedAt, 0).Add(time.Duration(float64(lifetime) * (0.5 - 0.1*c.jitter)))
}

// Request asks for one token.
type Request struct {
	Namespace, Account string
	// Audience is empty for upstream's own.
	Audience string
	Lifetime time.Duration
	// Anchor is the Secret whose deletion revokes the token.
	Anchor Named
}

// Issue gets a token from upstream.
func Issue(ctx context.Context, upstream dynamic.Interface, r Request) (string, error) {
	seconds := int64(r.Lifetime.Seconds())
	request := &authenticationv1.TokenRequest{
		TypeMeta:   metav1.TypeMeta{APIVersion: authenticationv1.SchemeGroupVersion.String(), Kind: "TokenRequest"},
		ObjectMeta: metav1.ObjectMeta{Name: r.Account},
		Spec: authenticationv1.TokenRequestSpec{
			ExpirationSeconds: &seconds,
			BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: r.Anchor.Name, UID: r.Anchor.UID},
		},
	}
	if r.Audience != "" {
		request.Spec.Audiences = []string{r.Audience}
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(request)
	if err != nil {
		return "", err
	}
	accounts := upstream.Resource(corev1.SchemeGroupVersion.WithResource("serviceaccounts")).Namespace(r.Namespace)
	granted, err := accounts.Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{}, "token")
	if err != nil {
		return "", fmt.Errorf("getting a token for the ServiceAccount %s/%s: %w", r.Namespace, r.Account, err)
	}
	token, _, _ := unstructured.NestedString(granted.Object, "status", "token")
	if _, err := Parse(token); err != nil {
		return "", fmt.Errorf("upstream's answer for the ServiceAccount %s/%s is %w", r.Namespace, r.Account, err)
	}
	return token, nil
}
