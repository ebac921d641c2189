package api

// AnnotationOwnClasses, on a copy, lists the workspace's own PriorityClasses that were left out of its PodSpecs.
const AnnotationOwnClasses = Prefix + "own-classes"

// ReasonDefaultPriority is a notice that the object names a PriorityClass that was made in the workspace. Its Pods run with the
// cluster's default priority, so that no workspace can outrank another. To rank them, name one of the cluster's classes.
const ReasonDefaultPriority = "DefaultPriority"
