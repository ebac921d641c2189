package tunnel

// Referral is part of an agent's answer about a write. The gateway does not know where objects are placed, and learns from it whom to ask.
type Referral struct {
	// Clusters are those that the write concerns, the best to ask first. It is nil if the agent cannot tell.
	Clusters *[]string `json:"clusters,omitempty"`
}

// referralsAtMost keeps an answer small in a large fleet, and leaves enough clusters for some not to be connected.
const referralsAtMost = 8

// ReferTo returns the Referral of an agent that can tell.
func ReferTo(clusters ...string) Referral {
	return Referral{new(append([]string{}, clusters[:min(len(clusters), referralsAtMost)]...))}
}
