apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}-seed
data:
  site: {{ inputs.site.data.name }}
