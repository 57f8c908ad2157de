{# Grafana's sidecar loads ConfigMaps with this label. The JSON can also be imported by hand. #}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}-dashboard
  namespace: {{ namespace }}
  labels: {{ labels | combine({'grafana_dashboard': '1'}) }}
data:
  {{ name }}.json: {{ render('_dashboard.yaml') | to_json }}
