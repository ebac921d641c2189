# Prometheus rules for the kcp syncer. They expect one scrape job for each installed agent.
# They leave out the instance, so that a change of leader does not start their wait anew.
# A job that scrapes without a token gets the same alerts, for the one workspace "all".
groups:
  - name: kcp-syncer
    rules:
      - alert: SyncerAbsent
        # An agent that is gone is missed for a day. Where there is none at all, the alert lasts.
        expr: >-
          (max by (job) (max_over_time(kcp_syncer_leader[1d])) unless max by (job) (kcp_syncer_leader))
          or on () absent(kcp_syncer_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No agent{{ with $labels.job }} of {{ . }}{{ end }} answers.
          description: Look at the agent's Pods, and check that Prometheus scrapes them.
      - alert: SyncerHasNoLeader
        expr: max by (job) (kcp_syncer_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} syncs.
          description: The agent cannot use its Lease or read its Secrets. Its log says which.
      - alert: SyncerWorkspaceNotReady
        expr: min by (job, workspace) (kcp_syncer_workspace_ready) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The agent cannot sync all of {{ $labels.workspace }}.
          description: Workloads keep running, but changes wait. The agent's log has the cause.
      - alert: SyncerTokensExpiring
        expr: min by (job, workspace) (kcp_syncer_token_expiry_seconds) < 6 * 3600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Pods of {{ $labels.workspace }} lose access to kcp in {{ $value | humanizeDuration }}.
          description: Their tokens are overdue for renewal. Check that the agent reaches kcp and may request tokens.
      - alert: SyncerCredentialExpiring
        expr: min by (job, workspace) (kcp_syncer_credential_expiry_seconds) < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The agent loses access to {{ $labels.workspace }} in {{ $value | humanizeDuration }}.
          description: Its log says why a renewal fails. If it does not renew this credential, give it a new one.
      - alert: SyncerOrphansHeld
        expr: max by (job, workspace) (kcp_syncer_orphans_held) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The brake keeps {{ $value }} copies without an original in {{ $labels.workspace }}.
          description: Apply the originals again, or release the copies. The SyncTarget's condition OrphansHeld says how.
      - alert: SyncerObjectsFailing
        expr: max by (job, workspace) (kcp_syncer_objects_failing) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} objects of {{ $labels.workspace }} are not in sync."
          description: The SyncTarget's status lists them with their causes.
      - alert: SyncerBacklog
        expr: max by (job, workspace) (kcp_syncer_queue_depth) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The agent does not keep up with {{ $labels.workspace }}.
          description: If both servers have room, raise --workers and --qps.
      - alert: SyncerSlow
        expr: histogram_quantile(0.99, sum by (job, direction, le) (rate(kcp_syncer_sync_duration_seconds_bucket[10m]))) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The slowest changes take over 10 seconds to go {{ $labels.direction }}.
          description: Check the latency of both servers, and the agent's CPU.
      - alert: SyncerWebhooksUnanswered
        expr: sum by (job) (rate(kcp_syncer_webhook_duration_seconds_count{outcome="unanswered"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Webhooks in the cluster of {{ $labels.job }} do not answer kcp.
          description: The writes that they cover fail or go unchecked. The error of such a write names the Service and the cause.
