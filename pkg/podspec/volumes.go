package podspec

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// rewriteVolumes makes projected tokens and downward API files show upstream's values.
func (r *rewriter) rewriteVolumes() {
	for _, volume := range r.spec.list("volumes") {
		r.rewriteProjected(volume.child("projected"))
		r.rewriteDownwardVolume(volume)
	}
}

func (r *rewriter) rewriteProjected(projected *object) {
	var sources []any
	for _, source := range projected.list("sources") {
		r.replaceToken(source, projected.integer("defaultMode"))
		downward := source.child("downwardAPI")
		namespace := r.rewriteDownwardFiles(downward)
		if namespace != nil && !downward.has("items") {
			delete(source.fields, "downwardAPI")
		}
		if namespace == nil || len(source.fields) > 0 {
			sources = append(sources, source.fields)
		}
		if namespace != nil {
			sources = append(sources, namespace)
		}
	}
	if sources != nil {
		projected.fields["sources"] = sources
	}
}

// replaceToken turns a serviceAccountToken source into one that reads the same file from a token Secret.
func (r *rewriter) replaceToken(source *object, defaultMode int64) {
	token := source.child("serviceAccountToken")
	if !token.exists() {
		return
	}
	if source.has("secret") {
		source.fail("secret", "is beside serviceAccountToken: give each a source of its own")
	}
	file := fileOf(token, corev1.ServiceAccountTokenKey, "audience", "expirationSeconds")
	// The kubelet hands a projected token to the Pod's user, but leaves a Secret's files to root.
	if defaultMode != 0 && defaultMode&0o004 == 0 && r.readsAsOther() {
		file["mode"] = defaultMode | 0o044
	}
	source.fields["secret"] = map[string]any{"name": r.tokenSecret(token.text("audience")), "items": []any{file}}
	delete(source.fields, "serviceAccountToken")
}

// readsAsOther reports whether some container is neither the owner of a volume's files nor in their group.
func (r *rewriter) readsAsOther() bool {
	if r.spec.child("securityContext").has("fsGroup") {
		return false
	}
	return slices.ContainsFunc(append(containers(r.spec), r.spec), func(o *object) bool {
		return o.child("securityContext").integer("runAsUser") != 0
	})
}

// rewriteDownwardVolume makes a projected volume of one that shows the namespace, as only that kind can
// mix the downward API's files with a ConfigMap's.
func (r *rewriter) rewriteDownwardVolume(volume *object) {
	downward := volume.child("downwardAPI")
	namespace := r.rewriteDownwardFiles(downward)
	if namespace == nil {
		return
	}
	if volume.has("projected") {
		volume.fail("projected", "is beside downwardAPI: give each a volume of its own")
	}
	var sources []any
	if downward.has("items") {
		sources = append(sources, map[string]any{"downwardAPI": map[string]any{"items": downward.fields["items"]}})
	}
	// The two kinds of volume have their other settings, such as defaultMode, in common.
	projected := downward.fields
	delete(projected, "items")
	projected["sources"] = append(sources, namespace)
	volume.fields["projected"] = projected
	delete(volume.fields, "downwardAPI")
}

// rewriteDownwardFiles points the files that show the UID at its annotation. It takes out those that show the
// namespace, and returns the projected source to serve them, or nil if there are none.
func (r *rewriter) rewriteDownwardFiles(downward *object) map[string]any {
	var kept, moved []any
	for _, item := range downward.list("items") {
		ref := item.child("fieldRef")
		switch shown := ref.text("fieldPath"); {
		case shown == "metadata.namespace":
			moved = append(moved, fileOf(item, corev1.ServiceAccountNamespaceKey, "fieldRef"))
			continue
		case shown == "metadata.uid" && r.UID != "":
			ref.fields["fieldPath"] = "metadata.annotations['" + r.need("UIDAnnotation", r.UIDAnnotation) + "']"
		}
		kept = append(kept, item.fields)
	}
	if moved == nil {
		return nil
	}
	downward.fields["items"] = kept
	if kept == nil {
		delete(downward.fields, "items")
	}
	return map[string]any{"configMap": map[string]any{"name": r.need("NamespaceConfigMap", r.NamespaceConfigMap), "items": moved}}
}

// fileOf returns the item that puts a key of a Secret or ConfigMap where the given file was, with its mode
// and whatever else is not dropped.
func fileOf(file *object, key string, drop ...string) map[string]any {
	item := maps.Clone(file.fields)
	for _, name := range drop {
		delete(item, name)
	}
	item["key"] = key
	return item
}
