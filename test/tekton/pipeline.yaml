apiVersion: tekton.dev/v1
kind: Pipeline
metadata: {name: order}
spec:
  workspaces: [{name: shelf}]
  results: [{name: receipt, value: $(tasks.pack.results.receipt)}]
  tasks:
  - name: pick
    workspaces: [{name: shelf}]
    taskSpec:
      workspaces: [{name: shelf}]
      results: [{name: count}]
      steps:
      - image: lab.invalid/busybox:1
        script: |
          printf tea >$(workspaces.shelf.path)/item
          printf 3 >$(results.count.path)
  - name: pack
    params: [{name: count, value: $(tasks.pick.results.count)}]
    workspaces: [{name: shelf}]
    taskSpec:
      params: [{name: count}]
      workspaces: [{name: shelf}]
      results: [{name: receipt}]
      steps:
      - image: lab.invalid/busybox:1
        script: printf "$(params.count) x $(cat $(workspaces.shelf.path)/item)" >$(results.receipt.path)
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: order}
spec:
  pipelineRef: {name: order}
  workspaces:
  - name: shelf
    volumeClaimTemplate:
      spec:
        storageClassName: tekton
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Mi}}
