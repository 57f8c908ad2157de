{% set job = 'job="' ~ name ~ '-metrics", namespace="' ~ namespace ~ '"' %}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: "{{ name }}", namespace: "{{ namespace }}", labels: {{ labels }} }
spec:
  selector: {matchLabels: {{ labels }} }
  endpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: "{{ name }}", namespace: "{{ namespace }}", labels: {{ labels }} }
spec:
  groups:
    - name: {{ name }}
      rules:
        - alert: YopNoLeader
          expr: absent(leader_election_master_status{{ '{' ~ job ~ '}' }} == 1)
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "No replica of {{ name }} leads, so nothing is reconciled."}
        - alert: YopResourcesStalled
          expr: sum by (kind) (yop_resources{{ '{' ~ job }}, state="stalled"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "{{ '{{ $value }} {{ $labels.kind }}' }} resources need help; see their Stalled condition."}
        - alert: YopRolloutHalted
          expr: max by (kind) (yop_rollout_halted{{ '{' ~ job ~ '}' }}) > 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "A release for {{ '{{ $labels.kind }}' }} resources has halted; `yopctl status` shows why."}
        - alert: YopApiErrors
          expr: sum(rate(rest_client_requests_total{{ '{' ~ job }}, code=~"5..|429|401|403|<error>"}[5m])) > 0.1
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "Requests of {{ name }} to the API server keep failing."}
        - alert: YopBacklog
          expr: min_over_time(workqueue_depth{{ '{' ~ job ~ '}' }}[15m]) > 100
          labels: {severity: warning}
          annotations: {summary: "The queue of {{ '{{ $labels.name }}' }} has not emptied for 15 minutes."}
        - alert: YopConstantDrift
          expr: sum by (kind) (increase(yop_drift_repairs_total{{ '{' ~ job ~ '}' }}[15m])) > 20
          for: 30m
          labels: {severity: info}
          annotations: {summary: "Something keeps changing the children of {{ '{{ $labels.kind }}' }} resources; look for Fight events."}
