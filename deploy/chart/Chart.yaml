apiVersion: v2
name: kcp-syncer
description: Runs the workloads of kcp workspaces in this cluster.
type: application
version: 0.3.0
