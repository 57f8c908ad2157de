apiVersion: v1
kind: ConfigMap
metadata: {{- include "web.metadata" . | nindent 2 }}
data:
  GREETING: {{ .Values.greeting | quote }}
  settings.yaml: |
    {{- include "web.expand" (list .Values.settings .) | nindent 4 }}
