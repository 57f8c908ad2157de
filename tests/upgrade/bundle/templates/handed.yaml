apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}-handed
data:
  site: {{ inputs.site.data.name }}
