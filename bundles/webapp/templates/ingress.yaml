{% if spec.ingress.host %}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ app }}
  labels: {{ labels }}
spec:
  ingressClassName: {{ spec.ingress.className | default(omit) }}
  {% if spec.ingress.tlsSecret %}
  tls:
    - hosts: ["{{ spec.ingress.host }}"]
      secretName: {{ spec.ingress.tlsSecret }}
  {% endif %}
  rules:
    - host: {{ spec.ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ service }}
                port: {name: http}
{% endif %}
