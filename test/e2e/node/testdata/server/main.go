// Command server tells its host's name on two ports, and refuses every write as an admission webhook on a third.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
)

func main() {
	name := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "here is", os.Getenv("HOSTNAME")) })
	go func() { log.Fatal(http.ListenAndServe(":8080", name)) }()
	go func() { log.Fatal(http.ListenAndServe(":8081", name)) }()
	log.Fatal(http.ListenAndServeTLS(":8443", "/tls.crt", "/tls.key", http.HandlerFunc(refuse)))
}

func refuse(w http.ResponseWriter, r *http.Request) {
	var review struct{ Request struct{ UID string } }
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
		"response": {"uid": %q, "allowed": false, "status": {"message": "the Pod says no"}}}`, review.Request.UID)
}
