# For `promtool test rules`. A series has one value a minute. Where one instance's goes stale and another's begins,
# a standby has taken over, which must not start an alert's wait anew.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: no agent was ever scraped
    interval: 1m
    alert_rule_test:
      - alertname: SyncerAbsent
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No agent answers.
              description: Look at the agent's Pods, and check that Prometheus scrapes them.

  - name: one of two agents goes
    interval: 1m
    input_series:
      - {series: 'kcp_syncer_leader{job="east", instance="a"}', values: 1x10 stale}
      - {series: 'kcp_syncer_leader{job="west", instance="b"}', values: 1x2 stale}
      - {series: 'kcp_syncer_leader{job="west", instance="c"}', values: 0x2 1x30}
    alert_rule_test:
      - {alertname: SyncerAbsent, eval_time: 10m, exp_alerts: []}
      - alertname: SyncerAbsent
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: east}
            exp_annotations:
              summary: No agent of east answers.
              description: Look at the agent's Pods, and check that Prometheus scrapes them.

  - name: the leader steps down, and the standby does not take over
    interval: 1m
    input_series:
      - {series: 'kcp_syncer_leader{job="east", instance="a"}', values: 1x5 0x10}
      - {series: 'kcp_syncer_leader{job="east", instance="b"}', values: 0x16}
    alert_rule_test:
      - {alertname: SyncerHasNoLeader, eval_time: 5m, exp_alerts: []}
      - alertname: SyncerHasNoLeader
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, job: east}
            exp_annotations:
              summary: No replica of east syncs.
              description: The agent cannot use its Lease or read its Secrets. Its log says which.

  - name: a workspace stops being ready
    interval: 1m
    input_series:
      - {series: 'kcp_syncer_workspace_ready{job="east", instance="a", workspace="team"}', values: 1x15 0x5 stale}
      - {series: 'kcp_syncer_workspace_ready{job="east", instance="b", workspace="team"}', values: _x21 0x10}
    alert_rule_test:
      - {alertname: SyncerWorkspaceNotReady, eval_time: 20m, exp_alerts: []}
      - alertname: SyncerWorkspaceNotReady
        eval_time: 27m
        exp_alerts:
          - exp_labels: {severity: warning, job: east, workspace: team}
            exp_annotations:
              summary: The agent cannot sync all of team.
              description: Workloads keep running, but changes wait. The agent's log has the cause.

  - name: the tokens of Pods are not renewed
    interval: 1m
    input_series:
      - {series: 'kcp_syncer_token_expiry_seconds{job="east", instance="a", workspace="team"}', values: 43200x10 18000x10}
    alert_rule_test:
      - {alertname: SyncerTokensExpiring, eval_time: 10m, exp_alerts: []}
      - alertname: SyncerTokensExpiring
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical, job: east, workspace: team}
            exp_annotations:
              summary: Pods of team lose access to kcp in 5h 0m 0s.
              description: Their tokens are overdue for renewal. Check that the agent reaches kcp and may request tokens.

  - name: the agent's credential is not renewed
    interval: 1m
    input_series:
      - {series: 'kcp_syncer_credential_expiry_seconds{job="east", instance="a", workspace="team"}', values: 7689600x20 864000x20}
    alert_rule_test:
      - {alertname: SyncerCredentialExpiring, eval_time: 20m, exp_alerts: []}
      - alertname: SyncerCredentialExpiring
        eval_time: 37m
        exp_alerts:
          - exp_labels: {severity: warning, job: east, workspace: team}
            exp_annotations:
              summary: The agent loses access to team in 10d 0h 0m 0s.
              description: Its log says why a renewal fails. If it does not renew this credential, give it a new one.

  - name: the brake holds
    interval: 1m
    input_series:
      - {series: 'kcp_syncer_orphans_held{job="east", instance="a", workspace="team"}', values: 0x20 12x20}
    alert_rule_test:
      - {alertname: SyncerOrphansHeld, eval_time: 20m, exp_alerts: []}
      - alertname: SyncerOrphansHeld
        eval_time: 37m
        exp_alerts:
          - exp_labels: {severity: warning, job: east, workspace: team}
            exp_annotations:
              summary: The brake keeps 12 copies without an original in team.
              description: Apply the originals again, or release the copies. The SyncTarget's condition OrphansHeld says how.

  - name: objects fail for a while, and then for good
    interval: 1m
    input_series:
      - {series: 'kcp_syncer_objects_failing{job="east", instance="a", workspace="team"}', values: 3x20 0x10 3x15 stale}
      - {series: 'kcp_syncer_objects_failing{job="east", instance="b", workspace="team"}', values: _x47 3x20}
    alert_rule_test:
      - {alertname: SyncerObjectsFailing, eval_time: 40m, exp_alerts: []}
      - alertname: SyncerObjectsFailing
        eval_time: 63m
        exp_alerts:
          - exp_labels: {severity: info, job: east, workspace: team}
            exp_annotations:
              summary: 3 objects of team are not in sync.
              description: The SyncTarget's status lists them with their causes.

  - name: the queue grows
    interval: 1m
    input_series:
      - {series: 'kcp_syncer_queue_depth{job="east", instance="a", workspace="team"}', values: 100x20 500x20}
    alert_rule_test:
      - {alertname: SyncerBacklog, eval_time: 20m, exp_alerts: []}
      - alertname: SyncerBacklog
        eval_time: 37m
        exp_alerts:
          - exp_labels: {severity: warning, job: east, workspace: team}
            exp_annotations:
              summary: The agent does not keep up with team.
              description: If both servers have room, raise --workers and --qps.

  - name: changes are fast for half an hour, and then slow
    interval: 1m
    input_series:
      - {series: 'kcp_syncer_sync_duration_seconds_bucket{job="east", direction="down", resource="pods", le="8.192"}', values: 0+10x30 300x40}
      - {series: 'kcp_syncer_sync_duration_seconds_bucket{job="east", direction="down", resource="pods", le="16.384"}', values: 0+10x71}
      - {series: 'kcp_syncer_sync_duration_seconds_bucket{job="east", direction="down", resource="pods", le="+Inf"}', values: 0+10x71}
    alert_rule_test:
      - {alertname: SyncerSlow, eval_time: 30m, exp_alerts: []}
      - alertname: SyncerSlow
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, job: east, direction: down}
            exp_annotations:
              summary: The slowest changes take over 10 seconds to go down.
              description: Check the latency of both servers, and the agent's CPU.

  - name: a webhook misses one call, and later all
    interval: 1m
    input_series:
      - {series: 'kcp_syncer_webhook_duration_seconds_count{job="east", outcome="answered"}', values: 0+10x50}
      - {series: 'kcp_syncer_webhook_duration_seconds_count{job="east", outcome="unanswered"}', values: 0 1x19 2+5x30}
    alert_rule_test:
      - {alertname: SyncerWebhooksUnanswered, eval_time: 15m, exp_alerts: []}
      - alertname: SyncerWebhooksUnanswered
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: east}
            exp_annotations:
              summary: Webhooks in the cluster of east do not answer kcp.
              description: The writes that they cover fail or go unchecked. The error of such a write names the Service and the cause.
