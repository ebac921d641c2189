apiVersion: kcp-syncer.dev/v1alpha1
kind: Placement
metadata: {name: everywhere}
spec:
  mode: Split
  clusters:
  - selector: {matchLabels: {size: large}}
    weight: 2
  - selector: {matchLabels: {size: small}}
  failoverAfter: 2m
  rollout:
    stages:
    - selector: {matchLabels: {ring: canary}}
