package webhook

import (
	"crypto/x509"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

func TestWithdrawnRouteIsServedALittleLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var routes Routes
		expect := func(when, want string) {
			t.Helper()
			got := ""
			for _, tail := range []string{"gone", "changed", "back"} {
				if found := routes.find(tail, func(destination) *http.Transport { return &http.Transport{} }); found != nil {
					got += found.ca
				}
			}
			if got != want {
				t.Errorf("%s, the routes have the CAs %q, want %q", when, got, want)
			}
		}
		routes.set(workspace.Ref{}, map[string]destination{"gone": {ca: "a"}, "changed": {ca: "b"}, "back": {ca: "c"}})
		routes.set(workspace.Ref{}, map[string]destination{"changed": {ca: "B"}})
		routes.set(workspace.Ref{}, map[string]destination{"changed": {ca: "B"}, "back": {ca: "c"}})
		expect("at once", "aBc")
		time.Sleep(2 * afterglow)
		expect("later", "Bc")
	})
}

func TestConversionAlsoTrustsTheAdmissionHooksOfItsService(t *testing.T) {
	var routes Routes
	add := func(owner, service string, converts bool) destination {
		ca, _, err := certutil.GenerateSelfSignedCertKey(owner, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		d := destination{Route: webhook.Route{Service: types.NamespacedName{Name: service}}, ca: string(ca), converts: converts}
		routes.set(workspace.Ref{Name: owner}, map[string]destination{owner: d})
		return d
	}
	conversion, admission := add("crd", "hook", true), add("guard", "hook", false)
	add("other", "other", false)
	for d, trusted := range map[destination]string{conversion: conversion.ca + admission.ca, admission: admission.ca} {
		want := x509.NewCertPool()
		if want.AppendCertsFromPEM([]byte(trusted)); !routes.roots(d).Equal(want) {
			t.Errorf("a route with converts=%v trusts other authorities", d.converts)
		}
	}
}
