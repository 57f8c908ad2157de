apiVersion: v1
kind: Service
metadata: {{- include "web.metadata" . | nindent 2 }}
spec:
  selector: {{- include "web.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: http
    {{- if .Values.metrics.enabled }}
    - name: metrics
      port: {{ .Values.metrics.port }}
      targetPort: metrics
    {{- end }}
