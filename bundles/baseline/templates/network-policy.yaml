# Pods take connections only from their own namespace, and from those that are labelled as entrances.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: baseline
  labels: {{ labels }}
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: {platform.example.com/entrance: "true"}
