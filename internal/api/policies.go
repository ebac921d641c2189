package api

// ReasonPolicySkipped is a notice that the binding of an admission policy asks for a kind from an APIExport, to which kcp never
// applies the policy. If you need the policy, use a workspace that has the kind as a CRD.
const ReasonPolicySkipped = "PolicySkipped"
