package mutants

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestEachMutantApplies(t *testing.T) {
	if _, err := Overlay("../..", t.TempDir()); err != nil {
		t.Error(err)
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
