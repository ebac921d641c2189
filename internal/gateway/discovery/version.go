package discovery

import (
	"fmt"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
)

// Oldest returns kcp's version, lowered to that of the oldest cluster, so that a client uses nothing which a cluster or kcp
// lacks. The fields that describe the build stay kcp's.
func Oldest(kcp version.Info, clusters []string) version.Info {
	oldest, _ := utilversion.ParseGeneric(kcp.GitVersion) // It stays nil for a build without a version.
	for _, text := range clusters {
		v, err := utilversion.ParseGeneric(text)
		if err != nil || oldest != nil && !v.LessThan(oldest) {
			continue
		}
		oldest = v
		kcp.GitVersion, kcp.Major, kcp.Minor = text, fmt.Sprint(v.Major()), fmt.Sprint(v.Minor())
		if kcp.EmulationMajor != "" {
			kcp.EmulationMajor, kcp.EmulationMinor = kcp.Major, kcp.Minor
			kcp.MinCompatibilityMajor, kcp.MinCompatibilityMinor = kcp.Major, fmt.Sprint(v.SubtractMinor(1).Minor())
		}
	}
	return kcp
}
