apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ name }}
  labels:
    app: {{ name }}
data:
  GREETING: {{ spec.greeting }}
