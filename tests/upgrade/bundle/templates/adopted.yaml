apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}-adopted
data:
  site: {{ inputs.site.data.name }}
