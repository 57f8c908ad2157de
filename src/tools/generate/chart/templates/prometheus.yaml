{{- if .Values.monitoring.enabled }}
{{- $name := include "yop.name" . }}
{{- $labels := merge (include "yop.labels" . | fromYaml) (.Values.monitoring.labels | default dict) }}
{{- $job := printf `job="%s-metrics", namespace="%s"` $name .Release.Namespace }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "yop.labels" . | nindent 6 }}
  endpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  groups:
    - name: {{ quote $name }}
      rules:
        - alert: YopNoLeader
          expr: (sum(max by (name) (leader_election_master_status{ {{- $job -}} })) or vector(0)) < {{ int .Values.shards }}
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: {{ $name }} or one of its shards has no leader, so resources are not reconciled.
        - alert: YopResourcesStalled
          expr: sum by (kind) (yop_resources{ {{- $job }}, state="stalled"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ `{{ $value }} {{ $labels.kind }}` }} resources need help; see their Stalled condition."
        - alert: YopRolloutHalted
          expr: max by (kind) (yop_rollout_halted{ {{- $job -}} }) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: A release for {{ `{{ $labels.kind }}` }} resources has halted; `yopctl status` shows why.
        - alert: YopApiErrors
          expr: sum(rate(rest_client_requests_total{ {{- $job }}, code=~"5..|429|401|403|<error>"}[5m])) > 0.1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Requests of {{ $name }} to the API server keep failing.
        - alert: YopBacklog
          expr: min_over_time(workqueue_depth{ {{- $job -}} }[15m]) > 100
          labels: {severity: warning}
          annotations:
            summary: The queue of {{ `{{ $labels.name }}` }} has not emptied for 15 minutes.
        - alert: YopConstantDrift
          expr: sum by (kind) (increase(yop_drift_repairs_total{ {{- $job -}} }[15m])) > 20
          for: 30m
          labels: {severity: info}
          annotations:
            summary: Something keeps changing the children of {{ `{{ $labels.kind }}` }} resources; look for Fight events.
{{- end }}
