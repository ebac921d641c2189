package names

import (
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// Conceal takes out of the cluster's answer each name behind an address that the workspace could not look up itself, such
// as that of another workspace's Service. If none is left, the answer says that the address has no name.
func (w *Rewriter) Conceal(answer *dns.Msg) {
	count := len(answer.Answer)
	answer.Answer, answer.Extra = slices.DeleteFunc(answer.Answer, w.foreign), slices.DeleteFunc(answer.Extra, w.foreign)
	if count > 0 && len(answer.Answer) == 0 {
		answer.Rcode = dns.RcodeNameError
	}
}

func (w *Rewriter) foreign(record dns.RR) bool {
	pointer, isPointer := record.(*dns.PTR)
	return isPointer && dns.IsSubDomain(w.zone, pointer.Ptr) && !w.kept.MatchString(strings.ToLower(pointer.Ptr))
}
