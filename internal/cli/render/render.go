// Package render works out, with no server, what the agent would apply for some manifests. The input stands
// in for both servers: its ServiceAccounts and Namespaces for upstream's, its CRDs for the cluster's.
package render

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/input/manifest"
	"github.com/kcp-syncer/syncer/internal/printable"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// Result is what becomes of one document: a Copy, an Err, or only a Note.
type Result struct {
	// Place names the document and its object.
	Place string
	// Original and Copy have a Secret's values redacted.
	Original, Copy *unstructured.Unstructured
	// Note says why there is no copy, or what the copy rests on.
	Note string
	// Err is the reason for which the document is refused.
	Err error

	resource resource
}

// key names an upstream object.
type key struct{ resource, namespace, name string }

func (r *Result) key() key {
	return key{r.resource.name, r.Original.GetNamespace(), r.Original.GetName()}
}

type renderer struct {
	*translate.Translator
	settings Settings
	input    map[key]*Result
	// named holds what the copies so far name, and their Namespaces. namedElsewhere holds what is named by
	// workloads with another target's label.
	named, namedElsewhere map[key]bool
	placements            placements
	// namedUnder has the Placements of the workloads that name an object.
	namedUnder map[key][]string
}

// Render yields a result for each document, in their order, after a note on each listed resource that the
// input says nothing about. It changes the documents' objects. An error means that the settings are wrong.
func Render(settings Settings, documents []manifest.Document) (iter.Seq[Result], error) {
	translator, err := settings.translator(documents)
	if err != nil {
		return nil, err
	}
	known, notes, err := describeKinds(settings.Options, translator.NamespaceObjects, documents)
	if err != nil {
		return nil, err
	}
	r := renderer{translator, settings, map[key]*Result{}, map[key]bool{}, map[key]bool{}, placements{}, map[key][]string{}}
	admitted := make([]*Result, len(documents))
	for i, document := range documents {
		admitted[i] = r.admit(document, known, cmp.Or(settings.Namespace, corev1.NamespaceDefault))
	}
	// This round only finds out what is named. Its copies are several times the size of the input, so none is kept.
	for _, result := range slices.SortedStableFunc(slices.Values(admitted), byTurn) {
		r.render(*result)
	}
	return func(yield func(Result) bool) {
		for _, result := range slices.Concat(notes, admitted) {
			if !yield(r.render(*result)) {
				return
			}
		}
	}, nil
}

// byTurn puts workloads first, since they decide which of the others are needed.
func byTurn(a, b *Result) int {
	turn := func(r *Result) int {
		if r.resource.name == kinds.Namespaces {
			return int(kinds.Claim) + 1
		}
		return int(r.resource.Role)
	}
	return cmp.Compare(turn(a), turn(b))
}

// admit gives an object what upstream would on its creation.
func (r *renderer) admit(document manifest.Document, known knownKinds, namespace string) *Result {
	if document.Err != nil {
		return &Result{Place: document.Place, Err: document.Err}
	} else if isPlacement(document) {
		return r.placements.add(document)
	}
	original := document.Object
	result := &Result{Original: original, resource: known[original.GroupVersionKind().GroupKind()]}
	if original.GetName() == "" {
		original.SetName(original.GetGenerateName() + "xxxxx")
	}
	if result.resource.clusterScoped {
		original.SetNamespace("")
	} else if original.GetNamespace() == "" {
		original.SetNamespace(namespace)
	}
	if result.resource.IsPod && original.GetUID() == "" {
		original.SetUID(placeholderUID)
	}
	if isSecret(original) {
		redact(original)
	}
	result.Place = fmt.Sprintf("%s: %s %s", document.Place, original.GetKind(), printable.Line(original.GetName()))
	if earlier := r.input[result.key()]; earlier != nil {
		earlier.Note = "would not sync: " + document.Place + " replaces it"
	}
	r.input[result.key()] = result
	return result
}

func (r *renderer) render(result Result) Result {
	if result.Err == nil && result.Note == "" {
		r.complete(&result)
	}
	return result
}

func (r *renderer) complete(result *Result) {
	original := result.Original
	if target := result.targetLabel().Target; result.resource.listed && target != "" && target != r.Target {
		for _, ref := range translate.References(result.resource.Kind, original) {
			r.namedElsewhere[key{ref.Resource, original.GetNamespace(), ref.Name}] = true
		}
	}
	if why := r.whyNot(result); why != "" {
		result.Note = "would not sync: " + why
		return
	}
	if result.resource.name == kinds.Namespaces {
		result.Copy = r.Namespace(original).Object
		return
	}
	if result.Err = cmp.Or(result.resource.err, checkNames(original)); result.Err != nil {
		return
	}
	overridden, translator, err := r.override(result)
	if result.Err = err; err != nil {
		return
	}
	source := overridden
	if result.resource.Role == kinds.Dependency && r.verdict(result) == placement.Labelled {
		source = r.Placed(source)
	}
	source, foreign := r.Reachable(result.resource.Kind, source, func(string) bool { return false })
	copied, err := translator.Down(result.resource.Kind, source, r.accounts(original.GetNamespace()))
	if err == nil {
		err = r.checkIsolation(&Result{Original: overridden, resource: result.resource})
	}
	if result.Err = err; err == nil {
		r.accept(result, copied)
	}
	if foreign != nil {
		result.Note = strings.Join(foreign, " and ") + " left out: outside --endpoint-ranges, an address goes down only while a Pod of the workspace has it"
	}
}

// checkNames refuses what upstream would. Only the kinds of RBAC take looser names.
func checkNames(obj *unstructured.Unstructured) error {
	if len(validation.IsDNS1123Label(obj.GetNamespace())) > 0 {
		return fmt.Errorf("namespace %q is not valid: use lower-case letters, digits and inner hyphens", obj.GetNamespace())
	}
	if obj.GroupVersionKind().Group != rbacv1.GroupName && len(validation.IsDNS1123Subdomain(obj.GetName())) > 0 {
		return fmt.Errorf("name %q is not valid: use lower-case letters, digits, and inner hyphens and dots", obj.GetName())
	}
	return nil
}

func (r *renderer) accept(result *Result, copied *translate.Copy) {
	namespace := result.Original.GetNamespace()
	r.named[key{kinds.Namespaces, "", namespace}] = true
	for _, ref := range copied.Needs {
		need := key{ref.Resource, namespace, ref.Name}
		r.named[need] = true
		if claim := r.input[need]; claim != nil && ref.Resource == kinds.Claims && r.verdict(claim) == placement.LabelledOther {
			result.Note = fmt.Sprintf("its claim %s is placed elsewhere: the agent waits until both have one target", ref.Name)
		}
	}
	if len(copied.Missing) > 0 {
		result.Note = fmt.Sprintf("its ServiceAccount %s is not in the input: the agent waits until the workspace has it", copied.Missing[0])
	}
	if result.Copy = copied.Object; isSecret(result.Copy) {
		// The real stamp is a digest of the values, and this one would only mislead.
		_ = unstructured.SetNestedField(result.Copy.Object, redacted, "metadata", "annotations", api.AnnotationApplied)
	}
}

func (r *renderer) accounts(namespace string) translate.Accounts {
	return func(name string) *corev1.ServiceAccount {
		var account corev1.ServiceAccount
		given := r.input[key{kinds.ServiceAccounts, namespace, name}]
		if given == nil && name != "default" ||
			given != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(given.Original.Object, &account) != nil {
			return nil
		}
		return &account
	}
}
