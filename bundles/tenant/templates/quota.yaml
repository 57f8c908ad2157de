apiVersion: v1
kind: ResourceQuota
metadata:
  name: tenant
  namespace: {{ name }}
  labels: {{ labels }}
spec:
  hard:
    requests.cpu: {{ spec.quota.cpu }}
    requests.memory: {{ spec.quota.memory }}
    requests.storage: {{ spec.quota.storage }}
    pods: {{ spec.quota.pods }}
