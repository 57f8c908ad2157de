{% set memory = object.metadata.annotations['platform.example.com/memory'] | default('512Mi') %}
apiVersion: v1
kind: LimitRange
metadata:
  name: baseline
  labels: {{ labels }}
spec:
  limits:
    - type: Container
      default: {memory: "{{ memory }}"}
      # A request may not be above its limit.
      defaultRequest: {cpu: 100m, memory: "{{ '128Mi' if '128Mi' | quantity < memory | quantity else memory }}"}
