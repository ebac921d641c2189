package api

// AnnotationStays, on a Namespace that has lost its label, names the clusters in which it stays, as AnnotationPlaced does.
// Either label overrides it.
const AnnotationStays = Prefix + "stays"

// ReasonUnlabelled says that the object keeps running although the label that placed it was removed. Put the label back, or
// give the label kcp-syncer.dev/target an empty value to stop the object.
const ReasonUnlabelled = "LabelRemoved"
