apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "valkey.labels" . | nindent 4 }}
stringData:
  password: {{ required "set a password" .Values.password | quote }}
  valkey.conf: |
    requirepass {{ .Values.password | quote }}
    maxmemory {{ int .Values.memoryMiB }}mb
    maxmemory-policy allkeys-lru
    save ""
