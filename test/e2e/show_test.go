package e2e

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const clustersOf = `.metadata.annotations.kcp-syncer\.dev/clusters`

func storageClass(name, provisioner string) string {
	return fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: %s}`, name, provisioner)
}

func TestClustersShowWhatTheyOffer(t *testing.T) {
	east := harness.New(t).WithNewCluster()
	west := east.WithNewCluster().WithTarget("west")
	up := east.Up
	east.Down.Apply(storageClass("fast", "east.example/ssd"))
	west.Down.Apply(storageClass("fast", "west.example/ssd") + "\n---\n" + storageClass("cheap", "west.example/tape"))
	west.StartAgent("--resources=persistentvolumeclaims", "--show=storageclasses")
	up.Await("storageclass/fast", harness.Field(clustersOf, "west"))
	east.StartAgent("--resources=persistentvolumeclaims", "--show=storageclasses,persistentvolumes")
	shared := up.Await("storageclass/fast", harness.Field(clustersOf, "east,west"), harness.Field(".provisioner", "east.example/ssd"))

	t.Run("a user's own is left alone", func(t *testing.T) {
		up := up.For(t)
		up.Apply(storageClass("mine", "user.example/disk"))
		east.Down.For(t).Apply(storageClass("mine", "east.example/ssd") + "\n---\n" + storageClass("later", "east.example/ssd"))
		up.Await("storageclass/later")
		up.Expect("storageclass/mine", harness.Field(clustersOf, ""), harness.Field(".provisioner", "user.example/disk"))
		up.Expect("storageclass/fast", harness.Field(".metadata.resourceVersion", shared.GetResourceVersion()))
	})
	t.Run("an edit is undone", func(t *testing.T) {
		up := up.For(t)
		up.Patch("storageclass/cheap", `provisioner: user.example/disk`)
		up.Await("storageclass/cheap", harness.Field(".provisioner", "west.example/tape"))
		up.AwaitWarning("storageclass/cheap", "EditUndone")
	})
	t.Run("only the volumes of its own claims", func(t *testing.T) {
		up, env := up.For(t), east.For(t)
		env.Down.Apply(claimNamed("data"))
		bindToVolume(env.Down, "data")
		env.Place("shop").Apply(claimNamed("data"))
		volume := bindToVolume(env.Mapped("shop"), "data").Field(".spec.volumeName")
		up.Await("pv/"+volume, harness.Field(".spec.claimRef.namespace", "shop"), harness.Field(".status.phase", "Bound"))
		harness.Equal(t, "the number of volumes", len(up.List("persistentvolumes")), 1)
	})

	east.Down.Delete("storageclass/fast")
	up.Await("storageclass/fast", harness.Field(clustersOf, "west"), harness.Field(".provisioner", "west.example/ssd"))
	west.Down.Delete("storageclass/fast")
	up.AwaitGone("storageclass/fast")
}
