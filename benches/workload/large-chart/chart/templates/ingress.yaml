{{- if .Values.ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "web.metadata" . | nindent 2 }}
spec:
  ingressClassName: {{ .Values.ingress.className }}
  tls:
    - hosts: [{{ include "web.host" . | quote }}]
      secretName: {{ include "web.fullname" . }}-tls
  rules:
    - host: {{ include "web.host" . | quote }}
      http:
        paths:
          {{- range .Values.ingress.paths }}
          - path: {{ . }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "web.fullname" $ }}
                port: {name: http}
          {{- end }}
{{- end }}
