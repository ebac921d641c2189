package crds

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// traits is what Kubernetes does for a kind in code, and so cannot be read from its OpenAPI. Columns are not
// among them: kcp prints a built-in kind with Kubernetes' own printer, whatever its CRD says.
type traits struct {
	// defaults maps a dotted path to a value in JSON, spelt as kcp stores it. An object's own default of {} lets those inside it apply.
	//
	// The default of "status" is the first status, which a new object has until a cluster reports. The defaults that depend on
	// another field, or lie in a keyed list, are in package defaults.
	defaults map[string]string
	// nullable is a field that package defaults sets to null, so that it does not get its default.
	nullable string
	// withdrawn is a field whose default in an older CRD would hide from package defaults that the user has left it out.
	withdrawn string
	// selectable lists the paths that field selectors can use, besides the name and namespace.
	selectable []string
}

// kinds is keyed by resource and group. A kind that is not here is published all the same.
var kinds = map[string]traits{
	"deployments.apps": {
		defaults: map[string]string{
			"spec.replicas":                              `1`,
			"spec.revisionHistoryLimit":                  `10`,
			"spec.progressDeadlineSeconds":               `600`,
			"spec.strategy":                              `{}`,
			"spec.strategy.type":                         `"RollingUpdate"`,
			"spec.strategy.rollingUpdate":                `{}`,
			"spec.strategy.rollingUpdate.maxSurge":       `"25%"`,
			"spec.strategy.rollingUpdate.maxUnavailable": `"25%"`,
			"status": `{}`,
		},
		nullable: "spec.strategy.rollingUpdate",
	},
	"statefulsets.apps": {
		defaults: map[string]string{
			"spec.replicas":                               `1`,
			"spec.revisionHistoryLimit":                   `10`,
			"spec.podManagementPolicy":                    `"OrderedReady"`,
			"spec.updateStrategy":                         `{}`,
			"spec.updateStrategy.type":                    `"RollingUpdate"`,
			"spec.updateStrategy.rollingUpdate":           `{}`,
			"spec.updateStrategy.rollingUpdate.partition": `0`,
			"status": `{"availableReplicas":0,"replicas":0}`,
		},
		nullable: "spec.updateStrategy.rollingUpdate",
	},
	"daemonsets.apps": {
		defaults: map[string]string{
			"spec.revisionHistoryLimit":                        `10`,
			"spec.updateStrategy":                              `{}`,
			"spec.updateStrategy.type":                         `"RollingUpdate"`,
			"spec.updateStrategy.rollingUpdate":                `{}`,
			"spec.updateStrategy.rollingUpdate.maxSurge":       `0`,
			"spec.updateStrategy.rollingUpdate.maxUnavailable": `1`,
			"status": `{"currentNumberScheduled":0,"desiredNumberScheduled":0,"numberMisscheduled":0,"numberReady":0}`,
		},
		nullable: "spec.updateStrategy.rollingUpdate",
	},
	"replicasets.apps": {
		defaults:   map[string]string{"spec.replicas": `1`, "status": `{"replicas":0}`},
		selectable: []string{".status.replicas"},
	},
	"replicationcontrollers": {
		defaults:   map[string]string{"spec.replicas": `1`, "status": `{"replicas":0}`},
		selectable: []string{".status.replicas"},
	},
	"jobs.batch": {
		// Kubernetes defaults completions only when parallelism is unset too.
		withdrawn: "spec.parallelism",
		defaults: map[string]string{
			"status":              `{}`,
			"spec.backoffLimit":   `6`,
			"spec.completionMode": `"NonIndexed"`,
		},
	},
	"cronjobs.batch": {
		defaults: map[string]string{
			"spec.concurrencyPolicy":          `"Allow"`,
			"spec.suspend":                    `false`,
			"spec.successfulJobsHistoryLimit": `3`,
			"spec.failedJobsHistoryLimit":     `1`,
			"status":                          `{}`,
		},
	},
	"pods": {
		defaults: map[string]string{
			"spec.restartPolicy":                 `"Always"`,
			"spec.securityContext":               `{}`, // kubectl debug panics without one.
			"spec.terminationGracePeriodSeconds": `30`,
			"status":                             `{"phase":"Pending"}`,
		},
		selectable: []string{
			".spec.nodeName", ".spec.restartPolicy", ".spec.schedulerName", ".spec.serviceAccountName",
			".spec.hostNetwork", ".status.phase", ".status.podIP", ".status.nominatedNodeName",
		},
	},
	"services": {
		defaults: map[string]string{
			"spec.type":            `"ClusterIP"`,
			"spec.sessionAffinity": `"None"`,
			"spec.ports.protocol":  `"TCP"`,
			"status":               `{"loadBalancer":{}}`,
		},
		selectable: []string{".spec.clusterIP", ".spec.type"},
	},
	"endpoints": {
		defaults: map[string]string{"subsets.ports.protocol": `"TCP"`},
	},
	"endpointslices.discovery.k8s.io": {
		defaults: map[string]string{"ports.protocol": `"TCP"`},
	},
	"networkpolicies.networking.k8s.io": {
		defaults: map[string]string{"spec.ingress.ports.protocol": `"TCP"`, "spec.egress.ports.protocol": `"TCP"`},
	},
	"persistentvolumeclaims": {
		defaults: map[string]string{"spec.volumeMode": `"Filesystem"`, "status": `{"phase":"Pending"}`},
	},
	"persistentvolumes": {
		defaults: map[string]string{"status": `{"phase":"Pending"}`},
	},
	"horizontalpodautoscalers.autoscaling": {
		defaults: map[string]string{"spec.minReplicas": `1`, "status": `{"desiredReplicas":0}`},
	},
	"ingresses.networking.k8s.io": {
		defaults: map[string]string{"status": `{"loadBalancer":{}}`},
	},
	"poddisruptionbudgets.policy": {
		defaults: map[string]string{"status": `{"currentHealthy":0,"desiredHealthy":0,"disruptionsAllowed":0,"expectedPods":0}`},
	},
	"nodes": {
		// To a CRD's field selector an absent field is "", and clients select spec.unschedulable=false.
		defaults:   map[string]string{"spec": `{}`, "spec.unschedulable": `false`},
		selectable: []string{".spec.unschedulable"},
	},
	"storageclasses.storage.k8s.io": {
		defaults: map[string]string{"reclaimPolicy": `"Delete"`, "volumeBindingMode": `"Immediate"`},
	},
	"priorityclasses.scheduling.k8s.io": {
		defaults: map[string]string{"preemptionPolicy": `"PreemptLowerPriority"`},
	},
}

func (t traits) setDefaults(root *props) {
	for path, value := range t.defaults {
		setDefault(root, path, value)
	}
	editField(root, t.nullable, func(field *props) { field.Nullable = true })
}

func (t traits) withdrawDefault(root *props) {
	editField(root, t.withdrawn, func(field *props) { field.Default = nil })
}

func (t traits) selectableFields(root *props) []apiextensionsv1.SelectableField {
	var fields []apiextensionsv1.SelectableField
	for _, path := range t.selectable {
		if selectable(root, path) {
			fields = append(fields, apiextensionsv1.SelectableField{JSONPath: path})
		}
	}
	return fields
}
