package e2e

import (
	"fmt"
	"slices"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// A kindLife is what happens to one object. Edits are merge patches, or JSON patches if they are lists.
type kindLife struct {
	apiVersion, kind, spec string
	podSpec                field.Path
	// allocated are the fields whose values differ between any two objects.
	allocated []field.Path
	// status is what a controller must have written before the edits are allowed.
	status string
	edits  []string
	// refused is an edit that Kubernetes does not allow, and because is a part of its answer.
	refused, because string
}

var metadataEdits = []string{
	`metadata: {labels: {tier: front, stage: one}, annotations: {note: first}}`,
	`metadata: {labels: {tier: null, stage: two}, annotations: {note: null}}`,
}

// editsAt returns a patch for each set of fields, which a format puts in their place.
func editsAt(format string, fields ...string) []string {
	patches := make([]string, len(fields))
	for i, f := range fields {
		patches[i] = fmt.Sprintf(format, f)
	}
	return patches
}

func specEdits(fields ...string) []string { return editsAt(`spec: {%s}`, fields...) }

var podTemplateEdits = []string{
	`metadata: {labels: {version: two}, annotations: {restarted: now}}`,
	`spec: {initContainers: [{name: setup, image: "setup:1"}], volumes: [{name: tmp, emptyDir: {}}], nodeSelector: {disk: ssd},
  containers: [{name: proxy, image: "proxy:1"}, {name: app, image: "app:2", args: [serve], ports: [{containerPort: 80}],
    env: [{name: A, value: "1"}, {name: EMPTY}, {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}],
    resources: {limits: {cpu: 0.5, memory: 1024Mi}}, readinessProbe: {httpGet: {port: 80}},
    volumeMounts: [{name: tmp, mountPath: /tmp}]}]}`,
	`spec: {containers: [{name: app, image: "app:2", env: [{name: B, value: "2"}, {name: A, value: "$(B)"}]}, {name: proxy, image: "proxy:1"}]}`,
	`spec: {initContainers: null, volumes: null, nodeSelector: null, containers: [{name: app, image: "app:3"}]}`,
}

var serverEdits = slices.Concat(editsAt(`spec: {template: {%s}}`, podTemplateEdits...), specEdits(`minReadySeconds: 5`, `minReadySeconds: null`))

const otherSelector = `spec: {selector: {matchLabels: {version: two}}}`

var kindLives = []kindLife{
	{
		apiVersion: "apps/v1", kind: "Deployment", spec: serverTemplate, podSpec: "spec.template.spec",
		edits: slices.Concat(serverEdits, specEdits(`replicas: 0`, `replicas: null`, `paused: true`, `paused: false`,
			`revisionHistoryLimit: 2, progressDeadlineSeconds: 60`, `strategy: {rollingUpdate: {maxSurge: 2}}`,
			`strategy: {type: Recreate, rollingUpdate: null}`, `strategy: {type: RollingUpdate}`)),
		refused: otherSelector, because: "field is immutable",
	},
	{
		apiVersion: "apps/v1", kind: "StatefulSet", podSpec: "spec.template.spec",
		spec: serverTemplate + `, serviceName: db,
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`,
		edits: slices.Concat(serverEdits, specEdits(`replicas: 3`, `ordinals: {start: 1}`, `updateStrategy: {rollingUpdate: {partition: 2}}`,
			`updateStrategy: {type: OnDelete, rollingUpdate: null}`, `updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}`)),
		refused: `spec: {serviceName: other}`, because: "is invalid: spec",
	},
	{
		apiVersion: "apps/v1", kind: "DaemonSet", spec: serverTemplate, podSpec: "spec.template.spec",
		edits: slices.Concat(serverEdits, specEdits(`revisionHistoryLimit: 2`, `updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}`,
			`updateStrategy: {type: OnDelete, rollingUpdate: null}`, `updateStrategy: {type: RollingUpdate}`)),
		refused: otherSelector, because: "field is immutable",
	},
	{
		apiVersion: "apps/v1", kind: "ReplicaSet", spec: serverTemplate, podSpec: "spec.template.spec",
		edits:   slices.Concat(serverEdits, specEdits(`replicas: 3`)),
		refused: otherSelector, because: "field is immutable",
	},
	{
		apiVersion: "batch/v1", kind: "Job", spec: batchTemplate + `, suspend: true, completions: 4`, podSpec: "spec.template.spec",
		edits: specEdits(`template: {metadata: {annotations: {queue: a}}, spec: {nodeSelector: {disk: ssd}, tolerations: [{key: spot, operator: Exists}]}}`,
			`suspend: false`, `parallelism: 2`, `activeDeadlineSeconds: 600`, `backoffLimit: 1`, `suspend: true`),
		refused: `spec: {completionMode: Indexed}`, because: "field is immutable",
	},
	{
		apiVersion: "batch/v1", kind: "CronJob", podSpec: "spec.jobTemplate.spec.template.spec",
		spec: `schedule: "@daily", jobTemplate: {spec: {` + batchTemplate + `}}`,
		edits: slices.Concat(editsAt(`spec: {jobTemplate: {spec: {template: {%s}}}}`, podTemplateEdits...),
			specEdits(`schedule: "0 3 * * *", timeZone: Etc/UTC`, `suspend: true`, `concurrencyPolicy: Forbid, startingDeadlineSeconds: 30`,
				`successfulJobsHistoryLimit: 0, failedJobsHistoryLimit: 5`, `jobTemplate: {spec: {ttlSecondsAfterFinished: 60}}`)),
		refused: `spec: {schedule: sometimes}`, because: "spec.schedule",
	},
	{
		apiVersion: "v1", kind: "Pod", podSpec: "spec",
		spec: `schedulingGates: [{name: example.com/wait}], initContainers: [{name: setup, image: "setup:1"}], containers: [{name: app, image: "app:1"}]`,
		edits: append(specEdits(`nodeSelector: {disk: ssd}`, `schedulingGates: null`, `activeDeadlineSeconds: 600`, `activeDeadlineSeconds: 300`,
			`tolerations: [{key: spot, operator: Exists},
  {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300},
  {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]`),
			`[{op: replace, path: /spec/containers/0/image, value: "app:2"}]`,
			`[{op: replace, path: /spec/initContainers/0/image, value: "setup:2"}]`),
		refused: `spec: {restartPolicy: Never}`, because: "pod updates may not change",
	},
	{
		apiVersion: "v1", kind: "Service", spec: `selector: {app: x}, ports: [{name: http, port: 80}]`,
		allocated: []field.Path{"spec.clusterIP", "spec.clusterIPs", "spec.ports[*].nodePort", "spec.healthCheckNodePort"},
		edits: specEdits(`selector: {app: null, tier: front}`, `ports: [{name: dns, port: 53, protocol: UDP}, {name: http, port: 80, targetPort: web}]`,
			`sessionAffinity: ClientIP`, `sessionAffinity: None`, `publishNotReadyAddresses: true, internalTrafficPolicy: Local`,
			`type: NodePort`, `ports: [{name: http, port: 8080}]`, `type: LoadBalancer, externalTrafficPolicy: Local`,
			`loadBalancerSourceRanges: [192.0.2.0/24]`, `type: ClusterIP, externalTrafficPolicy: null, loadBalancerSourceRanges: null`,
			`type: ExternalName, externalName: db.example, internalTrafficPolicy: null`, `type: ClusterIP, externalName: null`),
		refused: `spec: {clusterIP: None, clusterIPs: [None]}`, because: "may not change once set",
	},
	{
		apiVersion: "networking.k8s.io/v1", kind: "Ingress", spec: `rules: [{host: first.NAMESPACE.example}], defaultBackend: {service: {name: x, port: {number: 80}}}`,
		edits: specEdits(`ingressClassName: edge`, `defaultBackend: {service: {port: {number: null, name: http}}}`,
			`rules: [{host: NAMESPACE.example, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: x, port: {number: 80}}}}]}}]`,
			`tls: [{hosts: [NAMESPACE.example], secretName: shop}]`, `defaultBackend: null, tls: null`),
		refused: `spec: {rules: null}`, because: "either `defaultBackend` or `rules`",
	},
	{
		apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy", spec: `podSelector: {}, policyTypes: [Ingress]`,
		edits: specEdits(`podSelector: {matchLabels: {app: x}}`, `ingress: [{from: [{podSelector: {}}], ports: [{port: 80, endPort: 90}]}]`,
			`policyTypes: [Ingress, Egress], egress: [{to: [{ipBlock: {cidr: 192.0.2.0/24}}]}]`, `ingress: [{}]`, `ingress: null`),
		refused: `spec: {egress: [{to: [{ipBlock: {cidr: everywhere}}]}]}`, because: "everywhere",
	},
	{
		apiVersion: "v1", kind: "PersistentVolumeClaim",
		spec:    `storageClassName: faithful, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}`,
		status:  `{phase: Bound, capacity: {storage: 1Gi}}`,
		edits:   specEdits(`resources: {requests: {storage: 2Gi}}`, `volumeAttributesClassName: fast`),
		refused: `spec: {accessModes: [ReadWriteMany]}`, because: "spec is immutable",
	},
	{
		apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler",
		spec: `maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: other}`,
		edits: specEdits(`minReplicas: 2, maxReplicas: 5`, `scaleTargetRef: {kind: StatefulSet}`,
			`metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}]`,
			`behavior: {scaleDown: {stabilizationWindowSeconds: 60}}`, `metrics: null`, `behavior: null`),
		refused: `spec: {maxReplicas: 1}`, because: "spec.maxReplicas",
	},
	{
		apiVersion: "policy/v1", kind: "PodDisruptionBudget", spec: `minAvailable: 50%, selector: {matchLabels: {app: x}}`,
		edits: specEdits(`minAvailable: 1`, `minAvailable: null, maxUnavailable: 2`, `selector: {matchLabels: {app: null, tier: front}}`,
			`unhealthyPodEvictionPolicy: AlwaysAllow`),
		refused: `spec: {minAvailable: 1}`, because: "cannot be both set",
	},
}
