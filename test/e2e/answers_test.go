package e2e

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/answers"
	"github.com/kcp-syncer/syncer/test/harness"
)

var (
	answersSeed    = flag.Uint64("answers.seed", 1, "the seed of the random objects in TestAnswersAreAClusters")
	answersObjects = flag.Int("answers.objects", 2, "how many random objects of each kind it compares")
)

// TestAnswersAreAClusters sends the same requests to a workspace, through the gateway, and to a plain cluster. It compares each
// answer and the read that follows it.
func TestAnswersAreAClusters(t *testing.T) {
	env := harness.New(t)
	gateway, _ := startAdmission(env, "--endpoint-ranges=192.0.2.0/24")
	through := env.Connect(gateway.Through(env.Up.Access))
	awaitDefaults(t, env)

	for i, kind := range answers.Kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			env := env.For(t)
			name := "answers-" + kind.Name
			env.Place(name)
			plain := fmt.Sprintf("plain-%s-%s", kind.Name, env.Workspace.LogicalCluster)
			env.Down.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, plain))
			p := pair{t: t, kind: kind, workspace: through.For(t).In(name), cluster: env.Down.In(plain), copies: func() *harness.Side { return env.Mapped(name) }}
			p.prepare()

			seed := fnv.New64()
			seed.Write([]byte(kind.Name))
			random := rand.New(rand.NewPCG(*answersSeed, seed.Sum64()))
			p.live("sample", writeStyles[i%len(writeStyles)], nil)
			for n := range *answersObjects {
				p.live(fmt.Sprint("random-", n), writeStyles[(i+1+n)%len(writeStyles)], random)
			}
		})
	}
	t.Run("kubectl finds nothing to change", func(t *testing.T) {
		t.Parallel()
		env.For(t).Place("unchanged")
		up := through.For(t).In("unchanged")
		var manifests []string
		for _, kind := range answers.Kinds {
			body, _ := kind.Bodies(nil)
			manifests = append(manifests, strings.ReplaceAll(manifestOf(kind, kind.Name, body), "NAMESPACE", "unchanged"))
		}
		file := env.File("all.yaml", "---\n"+strings.Join(manifests, "\n---\n"))
		up.Kubectl("apply", "-f", file)
		env.For(t).AwaitIdle()
		for _, mode := range []string{"--server-side=false", "--server-side=true"} {
			if diff, err := up.Endpoint.Kubectl("diff", "--namespace=unchanged", "--field-manager=other", mode, "-f", file).CombinedOutput(); err != nil {
				t.Errorf("kubectl diff %s: %v\n%s", mode, err, diff)
			}
		}
	})
}

func manifestOf(kind answers.Kind, name, body string) string {
	metadata := "name: " + name
	if kind.Labelled {
		metadata += ", labels: {kcp-syncer.dev/target: east}"
	}
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {%s}, %s}`, kind.APIVersion, kind.Kind, metadata, body)
}
