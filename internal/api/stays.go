package api

// AnnotationStays, on a Namespace that has lost its label, names the clusters in which it stays, as AnnotationPlaced does.
// Either label overrides it.
const AnnotationStays = Prefix + "stays"

// ReasonUnlabelled is that of the Warning on what keeps running although it has lost its label.
const ReasonUnlabelled = "LabelRemoved"
