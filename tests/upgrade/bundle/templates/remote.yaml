apiVersion: v1
kind: ConfigMap
metadata:
  namespace: {{ elsewhere }}
  name: remote
