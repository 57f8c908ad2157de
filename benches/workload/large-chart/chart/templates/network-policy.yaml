{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "web.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "web.selector" . | nindent 6 }}
  ingress:
    - from:
        {{- range .Values.networkPolicy.fromNamespaces }}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ . }}}
        {{- end }}
{{- end }}
