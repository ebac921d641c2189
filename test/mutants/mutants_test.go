package mutants

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
)

// A mutant that does not compile would break the one program that holds them all.
func TestEachMutantAppliesAndCompiles(t *testing.T) {
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	overlay, err := Overlay(checkout, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	// With the same race setting as this test, the build finds the dependencies in the cache.
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	args := []string{"build", "-C", checkout, "-race=" + strconv.FormatBool(race), "-overlay", overlay}
	for _, m := range all {
		args = append(args, "./"+filepath.Dir(m.File))
	}
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		t.Errorf("%v: bring the mutant up to date:\n%s", err, output)
	}
}

func TestTheVariablePicksOneMutant(t *testing.T) {
	const program = `package main

import "fmt"

func sum(a, b int) (total int, err error) {
	total, sign := a+b, 1
	total *= sign
	return
}

func main() { fmt.Println(sum(5, 2)) }
`
	woven, err := weave(program, []Mutant{
		{"subtracts", Mutation{Old: "a+b", New: "a-b"}},
		{"negates", Mutation{Old: ", 1\n", New: ", -1\n"}},
		{"doubles", Mutation{Old: "5, 2", New: "10, 4"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	source := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(source, []byte(woven), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"": "7", "subtracts": "3", "negates": "-7", "doubles": "14"} {
		t.Setenv(Variable, name)
		if got, err := exec.Command("go", "run", source).CombinedOutput(); string(got) != want+" <nil>\n" {
			t.Errorf("as %q the program printed %q (%v), want %s", name, got, err, want)
		}
	}
}
