apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration

# Nothing outside the sandbox can connect.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
resolvConf: ""
{{- if .NameServer}}
clusterDNS: [{{.NameServer}}]
clusterDomain: cluster.local
{{- end}}

# A changed Secret or ConfigMap reaches a Pod's files at this pace.
syncFrequency: 5s

# The machine is not the kubelet's to manage.
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
maxOpenFiles: {{.MaxOpenFiles}}
oomScoreAdj: 0

# An image that is collected cannot be pulled again.
imageGCHighThresholdPercent: 100
evictionHard:
  imagefs.available: 0%
  nodefs.available: 0%
