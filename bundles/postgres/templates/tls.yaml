{% if spec.tls %}
apiVersion: v1
kind: Secret
metadata:
  name: {{ app }}-tls
  labels: {{ labels }}
type: kubernetes.io/tls
stringData:
  tls.crt: {{ certificates.server.cert }}
  tls.key: {{ certificates.server.key }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ app }}-ca
  labels: {{ labels }}
data:
  ca.crt: {{ certificates.server.ca }}
{% endif %}
