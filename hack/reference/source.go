package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// inspect calls visit for each node in the Go files that match the patterns, except in tests.
func inspect(patterns []string, visit func(path string, node ast.Node)) error {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			return fmt.Errorf("no file matches %s", pattern)
		}
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				visit(path, node)
			}
		}
	}
	return nil
}

// stringsIn returns the string literals within a node, in order.
func stringsIn(root ast.Node) (found []string) {
	for node := range ast.Preorder(root) {
		if lit, ok := node.(*ast.BasicLit); ok && lit.Kind == token.STRING {
			text, _ := strconv.Unquote(lit.Value) // The parser has checked it.
			found = append(found, text)
		}
	}
	return found
}

func sorted(heading []string, rows table) table {
	slices.SortFunc(rows, slices.Compare)
	return append(table{heading}, rows...)
}

var metricTypes = map[string]string{
	"NewCounter": "counter", "NewCounterVec": "counter", "NewHistogram": "histogram", "NewHistogramVec": "histogram",
	"NewGauge": "gauge", "NewGaugeVec": "gauge", "NewGaugeFunc": "gauge", "NewDesc": "gauge",
}

// metrics lists the calls of Prometheus's constructors, whose string literals are the name, the help text and the labels.
func metrics(patterns ...string) (table, error) {
	var rows table
	err := inspect(patterns, func(_ string, node ast.Node) {
		if call, ok := node.(*ast.CallExpr); ok {
			if function, ok := call.Fun.(*ast.SelectorExpr); ok && metricTypes[function.Sel.Name] != "" {
				texts := stringsIn(call)
				labels := strings.ReplaceAll(code(strings.Join(texts[2:], "`, `")), "``", "")
				rows = append(rows, []string{code(texts[0]), metricTypes[function.Sel.Name], labels, prose(texts[1])})
			}
		}
	})
	return sorted([]string{"name", "type", "labels", "meaning"}, rows), err
}

// The constants named Reason… are the reasons of Events, except in the file that declares the SyncTarget's conditions.
const conditionsFile = "synctarget.go"

func eventReasons(patterns ...string) (table, error) {
	rows, err := constants(patterns, func(file, name string) bool { return strings.HasPrefix(name, "Reason") && file != conditionsFile })
	return sorted([]string{"reason", "cause and remedy"}, rows), err
}

func conditions(patterns ...string) (table, error) {
	rows, err := constants(patterns, func(_, name string) bool { return strings.HasPrefix(name, "Condition") })
	return sorted([]string{"condition", "meaning and reasons"}, rows), err
}

var constantName = regexp.MustCompile(`\b(Reason|Condition|Label|Annotation)[A-Z]\w*`)

// constants returns the value and the comment of each wanted constant. In a comment, a constant's name gives way to its value.
func constants(patterns []string, wanted func(file, name string) bool) (rows table, err error) {
	values := map[string]string{}
	err = inspect(patterns, func(path string, node ast.Node) {
		block, ok := node.(*ast.GenDecl)
		if !ok || block.Tok != token.CONST {
			return
		}
		for _, spec := range block.Specs {
			spec := spec.(*ast.ValueSpec)
			name := spec.Names[0].Name
			values[name] = strings.Join(stringsIn(spec), "")
			if wanted(filepath.Base(path), name) {
				rows = append(rows, []string{code(values[name]), prose(cmp.Or(spec.Doc, block.Doc).Text())})
			}
		}
	})
	for _, row := range rows {
		row[1] = constantName.ReplaceAllStringFunc(row[1], func(name string) string { return code(cmp.Or(values[name], name)) })
	}
	return rows, err
}
