apiVersion: v2
name: kcp-syncer-gateway
description: Makes kcp workspaces answer like clusters, with logs, exec and webhooks.
type: application
version: 0.2.0
