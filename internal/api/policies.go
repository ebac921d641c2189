package api

// ReasonPolicySkipped is that of a Warning on the binding of an admission policy, which asks for a kind from an APIExport.
const ReasonPolicySkipped = "PolicySkipped"
