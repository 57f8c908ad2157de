{% set job = '{job="' ~ name ~ '-metrics", namespace="' ~ namespace ~ '"}' %}
title: yop / {{ name }}
uid: {{ ('yop-' ~ namespace ~ '-' ~ name) | dns_name(max=40) }}
schemaVersion: 39
time: {from: now-3h, to: now}
templating:
  list:
    - {name: source, type: datasource, query: prometheus}
panels:
  {% for title, unit, query in [
    ['Resources', 'short', 'sum by (kind, state) (yop_resources' ~ job ~ ')'],
    ['Errors by reason', 'ops', 'sum by (kind, reason) (rate(yop_errors_total' ~ job ~ '[5m]))'],
    ['Passes', 'ops', 'sum by (controller, result) (rate(controller_runtime_reconcile_total' ~ job ~ '[5m]))'],
    ['Length of a pass, 99th percentile', 's', 'histogram_quantile(0.99, sum by (controller, le) (rate(controller_runtime_reconcile_time_seconds_bucket' ~ job ~ '[5m])))'],
    ['Queue depth', 'short', 'sum by (name) (workqueue_depth' ~ job ~ ')'],
    ['Drift repairs', 'ops', 'sum by (kind) (rate(yop_drift_repairs_total' ~ job ~ '[5m]))'],
    ['Rollouts', 'short', 'sum by (kind, state) (yop_rollout_resources' ~ job ~ ')'],
    ['API requests', 'reqps', 'sum by (method, code) (rate(rest_client_requests_total' ~ job ~ '[5m]))'],
    ['Memory', 'bytes', 'sum by (pod) (process_resident_memory_bytes' ~ job ~ ')'],
  ] %}
  - title: {{ title }}
    type: timeseries
    datasource: {type: prometheus, uid: $source}
    gridPos: {w: 12, h: 8, x: {{ loop.index0 % 2 * 12 }}, "y": {{ loop.index0 // 2 * 8 }} }
    fieldConfig: {defaults: {unit: {{ unit }} } }
    targets:
      - {refId: A, expr: {{ query }} }
  {% endfor %}
