package podspec_test

import (
	"fmt"

	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/pkg/podspec"
)

func Example() {
	var job map[string]any
	check(yaml.Unmarshal([]byte(`
spec:
  tasks:
  - template:
      spec:
        serviceAccountName: trainer
        containers: [{name: train}]
`), &job))

	matches, err := podspec.Find(job, []podspec.Path{podspec.MustParsePath("spec.tasks[*].template.spec")})
	check(err)
	for _, m := range matches {
		secret := "kcp-syncer-token-" + podspec.ServiceAccount(m.Spec)
		check(podspec.Rewrite(m.Spec, podspec.Injection{Mount: true, TokenSecret: func(string) string { return secret }}))
		out, err := yaml.Marshal(m.Spec)
		check(err)
		fmt.Printf("# %s\n%s", m.Location, out)
	}
	// Output:
	// # spec.tasks[0].template.spec
	// automountServiceAccountToken: false
	// containers:
	// - name: train
	//   volumeMounts:
	//   - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
	//     name: kcp-syncer-identity
	//     readOnly: true
	// volumes:
	// - name: kcp-syncer-identity
	//   secret:
	//     secretName: kcp-syncer-token-trainer
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
