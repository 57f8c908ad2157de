{{- define "yop.dashboard" }}
{{- $name := include "yop.name" . }}
{{- $job := printf `{job="%s-metrics", namespace="%s"}` $name .Release.Namespace }}
{{- /* Grafana takes 40 characters. */}}
{{- $uid := print "yop-" .Release.Namespace "-" $name }}
{{- if gt (len $uid) 40 }}
{{- $uid = print (trunc 31 $uid | trimAll "-") "-" (sha256sum $uid | trunc 8) }}
{{- end }}
title: yop / {{ $name }}
uid: {{ $uid }}
schemaVersion: 39
time: {from: now-3h, to: now}
templating:
  list:
    - {name: source, type: datasource, query: prometheus}
panels:
  {{- range $index, $panel := list
    (list "Resources" "short" "sum by (kind, state) (yop_resources%s)")
    (list "Errors by reason" "ops" "sum by (kind, reason) (rate(yop_errors_total%s[5m]))")
    (list "Passes" "ops" "sum by (controller, result) (rate(controller_runtime_reconcile_total%s[5m]))")
    (list "Length of a pass, 99th percentile" "s" "histogram_quantile(0.99, sum by (controller, le) (rate(controller_runtime_reconcile_time_seconds_bucket%s[5m])))")
    (list "Queue depth" "short" "sum by (name) (workqueue_depth%s)")
    (list "Drift repairs" "ops" "sum by (kind) (rate(yop_drift_repairs_total%s[5m]))")
    (list "Rollouts" "short" "sum by (kind, state) (yop_rollout_resources%s)")
    (list "API requests" "reqps" "sum by (method, code) (rate(rest_client_requests_total%s[5m]))")
    (list "Memory" "bytes" "sum by (pod) (process_resident_memory_bytes%s)")
  }}
  - title: {{ index $panel 0 }}
    type: timeseries
    datasource: {type: prometheus, uid: $source}
    gridPos: {w: 12, h: 8, x: {{ mod $index 2 | mul 12 }}, "y": {{ div $index 2 | mul 8 }} }
    fieldConfig: {defaults: {unit: {{ index $panel 1 }} } }
    targets:
      - {refId: A, expr: {{ printf (index $panel 2) $job | quote }} }
  {{- end }}
{{- end }}

{{- if .Values.monitoring.enabled }}
{{- $name := include "yop.name" . }}
# Grafana's sidecar loads ConfigMaps with this label. The JSON can also be imported by hand.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "yop.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  {{ $name }}.json: {{ include "yop.dashboard" . | fromYaml | toJson | quote }}
{{- end }}
