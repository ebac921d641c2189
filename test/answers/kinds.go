package answers

const (
	probe = `{<httpGet: {port: 80<|, path: /up|, scheme: HTTPS>}|tcpSocket: {port: 80}|grpc: {port: 80}|exec: {command: [up]}>` +
		`<|, periodSeconds: 5|, initialDelaySeconds: 0|, failureThreshold: 9>}`
	resources = `<|resources: {},|resources: {limits: {cpu: <0.5|1|"2000m"|0.0001>, memory: <1024Mi|1G>}},|resources: {requests: {cpu: 100m}},>`
	container = `<|imagePullPolicy: Never,> <ports: [{containerPort: 80<|, protocol: UDP|, name: web>}],||ports: [],> ` + resources +
		` <readinessProbe: ` + probe + `,|> <|livenessProbe: ` + probe + `,|startupProbe: ` + probe + `,>` +
		` <|lifecycle: {preStop: {httpGet: {port: 80}}},> <|stdin: false,|terminationMessagePolicy: FallbackToLogsOnError,>` +
		` <|env: [{name: A, value: ""}, {name: B, valueFrom: {<fieldRef: {fieldPath: metadata.name}|resourceFieldRef: {resource: limits.cpu}>}}],>`
	volume = `{name: data<|, emptyDir: {sizeLimit: 1024Mi}|, secret: {secretName: s, optional: true}|, configMap: {name: c, optional: true<|, defaultMode: 256>}` +
		`|, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}` +
		`|, projected: {sources: [{serviceAccountToken: {path: token}}, {downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}]}` +
		`|, ephemeral: {volumeClaimTemplate: {spec: ` + claimSpec + `}}>}`
	claimSpec = `{accessModes: [ReadWriteOnce], <|volumeMode: Filesystem,> resources: {requests: {storage: <1Gi|2048Mi|0.5Gi>}}}`
	// podFields lacks the containers and the restart policy.
	podFields = `<|volumes: [` + volume + `],|volumes: [` + volume + `],> <|initContainers: [{name: first, image: first, ` + resources + `}],>` +
		` <|serviceAccountName: default,|serviceAccount: default,> <|dnsPolicy: Default,|hostNetwork: false,|nodeSelector: {},>` +
		` <|terminationGracePeriodSeconds: 0,|securityContext: {runAsUser: 1000},|enableServiceLinks: false,>`

	image       = `"<web:1|web|web:latest|example.com:5000/web|web@sha256:0000000000000000000000000000000000000000000000000000000000000000>"`
	editedImage = `<("web:1" ~ "web:2")|(web ~ "example.com:5000/web")|("web:latest" ~ other)>`
	editedPod   = podFields + ` containers: [{name: web, image: ` + editedImage + `, ` + container + `}]`
	template    = `template: {metadata: {labels: {app: web}}, spec: {` + editedPod + `}}`
	selected    = `selector: {matchLabels: {app: web}}, ` + template
	jobSpec     = `<|parallelism: 1,|parallelism: 2,|completions: 3,|completions: 3, completionMode: Indexed<|, backoffLimitPerIndex: 1>,>` +
		` <|podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]},> <|suspend: true,> activeDeadlineSeconds: (600 ~ 900),` +
		` template: {<|metadata: {labels: {app: web}},> spec: {restartPolicy: Never, ` + podFields + ` containers: [{name: web, image: ` + image + `, ` + container + `}]}}`
	condition = `conditions: [{type: example.com/Seen, status: "True", reason: Seen, message: seen, lastTransitionTime: "2020-01-01T00:00:00Z"}]`
	ports     = `ports: [{name: web, port: (80 ~ <80|81>)<|, targetPort: 8080|, targetPort: web|, protocol: UDP>}(<~|~, {name: more, port: 90}>)]`
)

// Kinds has each kind that syncs by default.
var Kinds = []Kind{
	{
		Name: "deployment", APIVersion: "apps/v1", Kind: "Deployment", Resource: "deployments", Status: condition,
		Body: `spec: {<|replicas: 0,|replicas: (2 ~ 3),> <|strategy: {},|strategy: {type: Recreate},|strategy: {rollingUpdate: {maxSurge: 1}},> ` + selected + `}`,
	},
	{
		Name: "statefulset", APIVersion: "apps/v1", Kind: "StatefulSet", Resource: "statefulsets", Status: condition,
		Body: `spec: {<|serviceName: web,> <|updateStrategy: {type: OnDelete},|updateStrategy: {type: RollingUpdate},|updateStrategy: {rollingUpdate: {partition: 1}},>` +
			` <volumeClaimTemplates: [{metadata: {name: disk}, spec: ` + claimSpec + `}],|> <|persistentVolumeClaimRetentionPolicy: {whenScaled: Delete},> ` + selected + `}`,
	},
	{
		Name: "daemonset", APIVersion: "apps/v1", Kind: "DaemonSet", Resource: "daemonsets", Status: condition,
		Body: `spec: {<|updateStrategy: {type: OnDelete},|updateStrategy: {rollingUpdate: {maxUnavailable: 2}},> ` + selected + `}`,
	},
	{Name: "replicaset", APIVersion: "apps/v1", Kind: "ReplicaSet", Resource: "replicasets", Status: condition, Body: `spec: {<|replicas: 2,> ` + selected + `}`},
	{
		Name: "replicationcontroller", APIVersion: "v1", Kind: "ReplicationController", Resource: "replicationcontrollers", Status: condition,
		Body: `spec: {<|selector: {app: web},> ` + template + `}`,
	},
	{Name: "job", APIVersion: "batch/v1", Kind: "Job", Resource: "jobs", Status: condition, Immutable: true, Body: `spec: {` + jobSpec + `}`},
	{
		Name: "cronjob", APIVersion: "batch/v1", Kind: "CronJob", Resource: "cronjobs", Status: `lastScheduleTime: "2020-01-01T00:00:00Z"`,
		Body: `spec: {schedule: ("@daily" ~ "@weekly"), <|concurrencyPolicy: Forbid,> jobTemplate: {spec: {` + jobSpec + `}}}`,
	},
	{Name: "pod", APIVersion: "v1", Kind: "Pod", Resource: "pods", Status: condition, Immutable: true, Body: `spec: {<|restartPolicy: Never,> ` + editedPod + `}`},
	{
		Name: "limited-pod", APIVersion: "v1", Kind: "Pod", Resource: "pods", Status: condition, Immutable: true, Body: `spec: {` + editedPod + `}`,
		Beside: `{apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: [{type: Container, max: {cpu: 4, memory: 2Gi}, defaultRequest: {cpu: 1m}}]}}`,
	},
	{
		Name: "service", APIVersion: "v1", Kind: "Service", Resource: "services", Status: condition,
		Body: `spec: {selector: {app: (web ~ other)}, <|sessionAffinity: ClientIP,> ` + ports + `, <|clusterIP: None|type: NodePort|type: LoadBalancer` +
			`|type: LoadBalancer, externalTrafficPolicy: Local|type: (ClusterIP ~ NodePort)|type: (LoadBalancer ~ ClusterIP)` +
			`|type: (NodePort ~ ExternalName, externalName: example.com)|type: ExternalName, externalName: example.com>}`,
	},
	{
		Name: "ingress", APIVersion: "networking.k8s.io/v1", Kind: "Ingress", Resource: "ingresses", Status: `loadBalancer: {ingress: [{ip: 192.0.2.1}]}`,
		Body: `spec: {<|tls: [{secretName: tls, hosts: [NAMESPACE.example.com]}],> rules: [{host: NAMESPACE.example.com, http: {paths: [` +
			`{path: (/ ~ /new), pathType: <Prefix|Exact>, backend: {service: {name: web, port: {<number: 80|name: web>}}}}]}}]}`,
	},
	{
		Name: "networkpolicy", APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy", Resource: "networkpolicies",
		Body: `spec: {podSelector: {<|matchLabels: {app: web}>}, <|policyTypes: [Ingress, Egress],> <|egress: [{ports: [{port: 443}]}],>` +
			` ingress: [{ports: [{port: (80 ~ 81)<|, protocol: UDP|, endPort: 90>}]<|, from: [{podSelector: {}}]>}]}`,
	},
	{
		Name: "claim", APIVersion: "v1", Kind: "PersistentVolumeClaim", Resource: "persistentvolumeclaims", Status: condition, Immutable: true,
		Body: `spec: {accessModes: [ReadWriteOnce], storageClassName: "", <|volumeMode: Block,> resources: {requests: {storage: <1Gi|2048Mi|0.5Gi>}},` +
			` <|dataSource: {kind: PersistentVolumeClaim, name: other}|dataSourceRef: {kind: PersistentVolumeClaim, name: other}>}`,
	},
	{
		Name: "autoscaler", APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler", Resource: "horizontalpodautoscalers", Status: `currentReplicas: 1`,
		Body: `spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: (3 ~ 4), <|minReplicas: 2,>` +
			` <|metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1024Mi}}}],>` +
			` <|behavior: {}|behavior: {scaleDown: {stabilizationWindowSeconds: 60}}|behavior: {scaleUp: {policies: [{type: Pods, value: 1, periodSeconds: 60}]}}>}`,
	},
	{
		Name: "budget", APIVersion: "policy/v1", Kind: "PodDisruptionBudget", Resource: "poddisruptionbudgets", Status: condition, Immutable: true,
		Body: `spec: {selector: {<matchLabels: {app: web}|>}, <minAvailable|maxUnavailable>: (1 ~ <2|"50%">)}`,
	},
	{
		Name: "quota", APIVersion: "v1", Kind: "ResourceQuota", Resource: "resourcequotas",
		Body: `spec: {hard: {pods: ("5" ~ "6"), <|requests.cpu: "0.5"|limits.memory: 1024Mi>}}`,
	},
	{
		Name: "limitrange", APIVersion: "v1", Kind: "LimitRange", Resource: "limitranges",
		Body: `spec: {limits: [{type: Container, max: {cpu: (2 ~ 3)}, <|min: {memory: 1024Ki}|default: {cpu: 0.5}|defaultRequest: {cpu: 100m}>}<|, {type: Pod, max: {cpu: 8}}>]}`,
	},
	{
		Name: "endpoints", APIVersion: "v1", Kind: "Endpoints", Resource: "endpoints",
		Body: `subsets: [{<addresses|notReadyAddresses>: [{ip: (192.0.2.1 ~ 192.0.2.2)}], ports: [{port: 80<|, protocol: UDP|, name: web>}]}]`,
	},
	{
		Name: "endpointslice", APIVersion: "discovery.k8s.io/v1", Kind: "EndpointSlice", Resource: "endpointslices",
		Body: `addressType: IPv4, endpoints: [{addresses: [(192.0.2.1 ~ 192.0.2.2)]<|, conditions: {ready: false}>}], <ports: [{port: 80<|, name: web>}]|>`,
	},
	{
		Name: "claimtemplate", APIVersion: "resource.k8s.io/v1", Kind: "ResourceClaimTemplate", Resource: "resourceclaimtemplates", Labelled: true,
		Body: `spec: {spec: {devices: {requests: [{name: gpu, <exactly: {deviceClassName: gpu<|, count: 2|, allocationMode: All>}` +
			`|firstAvailable: [{name: big, deviceClassName: gpu}]>}]}}}`,
	},
	{Name: "configmap", APIVersion: "v1", Kind: "ConfigMap", Resource: "configmaps", Labelled: true, Body: `data: {a: ("1" ~ "2")}, <|binaryData: {b: AA==}>`},
	{Name: "secret", APIVersion: "v1", Kind: "Secret", Resource: "secrets", Labelled: true, Body: `<data|stringData>: {a: (AA== ~ AQ==)}`},
}
