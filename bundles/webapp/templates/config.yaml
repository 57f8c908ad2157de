apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ app }}
  labels: {{ labels }}
data: {{ spec.config | default(omit) }}
