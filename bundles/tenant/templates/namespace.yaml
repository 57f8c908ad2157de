apiVersion: v1
kind: Namespace
metadata:
  name: {{ name }}
  labels:
    <<: {{ labels }}
    pod-security.kubernetes.io/enforce: {{ spec.podSecurity }}
