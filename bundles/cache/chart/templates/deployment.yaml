apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "valkey.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "valkey.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "valkey.labels" . | nindent 8 }}
      annotations:
        checksum/settings: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum }}
    spec:
      {{- include "valkey.pod" . | nindent 6 }}
      containers:
        - name: valkey
          {{- include "valkey.container" . | nindent 10 }}
          command: [valkey-server, /settings/valkey.conf]
          readinessProbe:
            tcpSocket: {port: 6379}
            periodSeconds: 2
          resources:
            requests: {cpu: 10m, memory: {{ int .Values.memoryMiB }}Mi}
            limits: {memory: {{ add .Values.memoryMiB (div .Values.memoryMiB 2) 32 }}Mi}
          volumeMounts:
            - {name: settings, mountPath: /settings}
      volumes:
        - name: settings
          secret: {secretName: {{ .Release.Name }}}
