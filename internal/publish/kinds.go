package publish

var (
	age       = since("Age", ".metadata.creationTimestamp")
	container = wide("Container", ".spec.template.spec.containers[0].name")
	image     = wide("Image", ".spec.template.spec.containers[0].image")
	selector  = wide("Selector", ".spec.selector.matchLabels")

	desired = count("Desired", ".spec.replicas")
	running = count("Current", ".status.replicas")
	ready   = count("Ready", ".status.readyReplicas")
)

// kinds is keyed by resource and group. A kind that is not here is published all the same, with an Age column.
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
		},
		columns: []column{
			desired, ready, count("Up-to-date", ".status.updatedReplicas"), count("Available", ".status.availableReplicas"),
			age, container, image, selector,
		},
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
		},
		columns: []column{desired, ready, age, container, image},
	},
	"daemonsets.apps": {
		defaults: map[string]string{
			"spec.revisionHistoryLimit":                        `10`,
			"spec.updateStrategy":                              `{}`,
			"spec.updateStrategy.type":                         `"RollingUpdate"`,
			"spec.updateStrategy.rollingUpdate":                `{}`,
			"spec.updateStrategy.rollingUpdate.maxSurge":       `0`,
			"spec.updateStrategy.rollingUpdate.maxUnavailable": `1`,
		},
		columns: []column{
			count("Desired", ".status.desiredNumberScheduled"), count("Current", ".status.currentNumberScheduled"),
			count("Ready", ".status.numberReady"), count("Up-to-date", ".status.updatedNumberScheduled"),
			count("Available", ".status.numberAvailable"), text("Node Selector", ".spec.template.spec.nodeSelector"),
			age, container, image, selector,
		},
	},
	"replicasets.apps": {
		defaults:   map[string]string{"spec.replicas": `1`},
		columns:    []column{desired, running, ready, age, container, image, selector},
		selectable: []string{".status.replicas"},
	},
	"replicationcontrollers": {
		defaults:   map[string]string{"spec.replicas": `1`},
		columns:    []column{desired, running, ready, age, container, image, wide("Selector", ".spec.selector")},
		selectable: []string{".status.replicas"},
	},
	"jobs.batch": {
		// Kubernetes defaults completions only when parallelism is unset too, and afterwards no one could tell
		// that default from a user's 1.
		defaults: map[string]string{
			"spec.parallelism":    `1`,
			"spec.backoffLimit":   `6`,
			"spec.completionMode": `"NonIndexed"`,
		},
		columns: []column{
			text("Status", `.status.conditions[-1:].type`), count("Active", ".status.active"),
			count("Succeeded", ".status.succeeded"), age, container, image,
		},
	},
	"cronjobs.batch": {
		defaults: map[string]string{
			"spec.concurrencyPolicy":          `"Allow"`,
			"spec.suspend":                    `false`,
			"spec.successfulJobsHistoryLimit": `3`,
			"spec.failedJobsHistoryLimit":     `1`,
		},
		columns: []column{
			text("Schedule", ".spec.schedule"), text("Timezone", ".spec.timeZone"), text("Suspend", ".spec.suspend"),
			since("Last Schedule", ".status.lastScheduleTime"), age,
			wide("Container", ".spec.jobTemplate.spec.template.spec.containers[0].name"),
			wide("Image", ".spec.jobTemplate.spec.template.spec.containers[0].image"),
		},
	},
	"pods": {
		defaults: map[string]string{
			"spec.restartPolicy":                 `"Always"`,
			"spec.terminationGracePeriodSeconds": `30`,
		},
		columns: []column{
			text("Ready", `.status.conditions[?(@.type=="Ready")].status`), text("Status", ".status.phase"),
			count("Restarts", ".status.containerStatuses[0].restartCount"), age,
			wide("IP", ".status.podIP"), wide("Node", ".spec.nodeName"),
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
		},
		columns: []column{
			text("Type", ".spec.type"), text("Cluster-IP", ".spec.clusterIP"),
			text("External-IP", ".status.loadBalancer.ingress[0]['ip','hostname']"), count("Port", ".spec.ports[0].port"),
			age, wide("Selector", ".spec.selector"),
		},
		selectable: []string{".spec.clusterIP", ".spec.type"},
	},
	"endpoints": {
		defaults: map[string]string{"subsets.ports.protocol": `"TCP"`},
		columns:  []column{text("Endpoint", ".subsets[0].addresses[0].ip"), age},
	},
	"endpointslices.discovery.k8s.io": {
		defaults: map[string]string{"ports.protocol": `"TCP"`},
		columns: []column{
			text("AddressType", ".addressType"), count("Port", ".ports[0].port"), text("Endpoint", ".endpoints[0].addresses[0]"), age,
		},
	},
	"ingresses.networking.k8s.io": {
		columns: []column{
			text("Class", ".spec.ingressClassName"), text("Host", ".spec.rules[0].host"),
			text("Address", ".status.loadBalancer.ingress[0]['ip','hostname']"), age,
		},
	},
	"networkpolicies.networking.k8s.io": {
		defaults: map[string]string{"spec.ingress.ports.protocol": `"TCP"`, "spec.egress.ports.protocol": `"TCP"`},
		columns:  []column{text("Pod-Selector", ".spec.podSelector.matchLabels"), age},
	},
	"persistentvolumeclaims": {
		defaults: map[string]string{"spec.volumeMode": `"Filesystem"`},
		columns: []column{
			text("Status", ".status.phase"), text("Volume", ".spec.volumeName"), text("Capacity", ".status.capacity.storage"),
			text("Access Mode", ".status.accessModes[0]"), text("StorageClass", ".spec.storageClassName"),
			age, wide("VolumeMode", ".spec.volumeMode"),
		},
	},
	"horizontalpodautoscalers.autoscaling": {
		defaults: map[string]string{"spec.minReplicas": `1`},
		columns: []column{
			text("Reference", ".spec.scaleTargetRef.name"), count("MinPods", ".spec.minReplicas"),
			count("MaxPods", ".spec.maxReplicas"), count("Replicas", ".status.currentReplicas"), age,
		},
	},
	"poddisruptionbudgets.policy": {
		columns: []column{
			text("Min Available", ".spec.minAvailable"), text("Max Unavailable", ".spec.maxUnavailable"),
			count("Allowed Disruptions", ".status.disruptionsAllowed"), age,
		},
	},
	"nodes": {
		// To a CRD's field selector an absent field is "", and clients select spec.unschedulable=false.
		defaults: map[string]string{"spec": `{}`, "spec.unschedulable": `false`},
		columns: []column{
			text("Ready", `.status.conditions[?(@.type=="Ready")].status`), age, text("Version", ".status.nodeInfo.kubeletVersion"),
		},
		selectable: []string{".spec.unschedulable"},
	},
	"ingressclasses.networking.k8s.io": {
		columns: []column{text("Controller", ".spec.controller"), age},
	},
	"storageclasses.storage.k8s.io": {
		defaults: map[string]string{"reclaimPolicy": `"Delete"`, "volumeBindingMode": `"Immediate"`},
		columns: []column{
			text("Provisioner", ".provisioner"), text("ReclaimPolicy", ".reclaimPolicy"),
			text("VolumeBindingMode", ".volumeBindingMode"), text("AllowVolumeExpansion", ".allowVolumeExpansion"), age,
		},
	},
	"priorityclasses.scheduling.k8s.io": {
		defaults: map[string]string{"preemptionPolicy": `"PreemptLowerPriority"`},
		columns: []column{
			count("Value", ".value"), text("Global-Default", ".globalDefault"), age, text("PreemptionPolicy", ".preemptionPolicy"),
		},
	},
}
