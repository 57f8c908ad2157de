apiVersion: v1
kind: LimitRange
metadata:
  name: tenant
  namespace: {{ name }}
  labels: {{ labels }}
spec:
  limits:
    - type: Container
      defaultRequest: {{ spec.containerDefaults }}
      default:
        memory: {{ spec.containerDefaults.memory }}
