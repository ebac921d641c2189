package mutants

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Variable is the environment variable that names the mutant as which a program built with the Overlay behaves.
// Without the variable, that program is the sound agent.
const Variable = "SYNCER_MUTANT"

// Overlay writes the files with which "go build -overlay" puts all mutants into one program, since a build for each would take
// longer than most of their runs. It writes them to dir, leaves the checkout as it is, and returns the value for that flag.
func Overlay(checkout, dir string) (string, error) {
	byFile := map[string][]Mutant{}
	for _, m := range all {
		path := filepath.Join(checkout, m.File)
		byFile[path] = append(byFile[path], m)
	}
	replacements := map[string]string{}
	var failures error
	for path, mutants := range byFile {
		replacements[path] = filepath.Join(dir, strconv.Itoa(len(replacements))+"-"+filepath.Base(path))
		text, err := os.ReadFile(path)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w: bring the mutant up to date", mutants[0].Name, err))
			continue
		}
		woven, err := weave(string(text), mutants)
		failures = errors.Join(failures, err, os.WriteFile(replacements[path], []byte(woven), 0o600))
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replacements})
	path := filepath.Join(dir, "overlay.json")
	return path, errors.Join(failures, err, os.WriteFile(path, overlay, 0o600))
}

// weave adds a branch for each mutant at the start of the function that it changes. The branch runs a mutated copy of the body.
func weave(text string, mutants []Mutant) (string, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	offset := func(p token.Pos) int { return int(p - file.FileStart) }
	branches := map[int]string{}
	var failures error
	for _, m := range mutants {
		at, err := m.find(text)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", m.Name, err))
			continue
		}
		function := functionAround(file, file.FileStart+token.Pos(at), len(m.Old))
		if function == nil {
			failures = errors.Join(failures, fmt.Errorf("%s: in %s, %q is not within the body of one function", m.Name, m.File, m.Old))
			continue
		}
		body := offset(function.Body.Lbrace)
		results := text[offset(function.Type.Params.End()):body]
		call := "func()" + results + text[body:at] + m.New + text[at+len(m.Old):offset(function.End())] + "()"
		if function.Type.Results == nil {
			call += "; return"
		} else {
			call = "return " + call
		}
		branches[body+1] += fmt.Sprintf("\nif mutantos.Getenv(%q) == %q { %s };", Variable, m.Name, call)
	}
	branches[offset(file.Name.End())] = `; import mutantos "os"`

	var woven strings.Builder
	for i := range len(text) {
		woven.WriteString(branches[i])
		woven.WriteByte(text[i])
	}
	return woven.String(), failures
}

// functionAround returns the function whose body has a piece of the file, or nil.
func functionAround(file *ast.File, start token.Pos, length int) *ast.FuncDecl {
	for _, declaration := range file.Decls {
		if f, is := declaration.(*ast.FuncDecl); is && f.Body.Lbrace < start && start+token.Pos(length) <= f.Body.Rbrace {
			return f
		}
	}
	return nil
}
