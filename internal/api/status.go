package api

// AnnotationConditions lists the types of the conditions that the cluster has given an upstream object. An object gets it once
// someone else has written to its conditions too, whose own are then all the others.
const AnnotationConditions = Prefix + "conditions"
