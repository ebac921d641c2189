// Crds generates the CustomResourceDefinitions in internal/api from the Go types there. "make generate" runs it.
// It is a module of its own, so that controller-tools is not among the product's requirements.
//
// It does what "controller-gen crd" does, except that the schemas of a few Kubernetes types come from borrowed.yaml.
package main

import (
	_ "embed"
	"log"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/genall"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/yaml"
)

const apiDir = "../../internal/api"

//go:embed borrowed.yaml
var borrowed []byte

func main() {
	var packages map[string]map[string]apiextensionsv1.JSONSchemaProps
	if err := yaml.UnmarshalStrict(borrowed, &packages); err != nil {
		log.Fatalf("borrowed.yaml: %v", err)
	}
	for path, schemas := range packages {
		usual := crd.KnownPackages[path]
		crd.KnownPackages[path] = func(p *crd.Parser, pkg *loader.Package) {
			usual(p, pkg)
			for name, schema := range schemas {
				p.Schemata[crd.TypeIdent{Package: pkg, Name: name}] = schema
			}
		}
	}

	run, err := genall.Generators{new(genall.Generator(crd.Generator{HeaderFile: "header.txt"}))}.ForRoots(apiDir)
	if err != nil {
		log.Fatal(err)
	}
	run.OutputRules.Default = genall.OutputToDirectory(apiDir)
	if failed := run.Run(); failed {
		log.Fatal("the CRDs could not be generated")
	}
}
