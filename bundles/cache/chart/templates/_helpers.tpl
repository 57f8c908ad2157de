{{- define "valkey.labels" -}}
app.kubernetes.io/name: valkey
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "valkey.pod" -}}
automountServiceAccountToken: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  {{- if .Values.setUser }}
  runAsUser: 999
  runAsGroup: 999
  {{- end }}
{{- end }}

{{- define "valkey.container" -}}
image: {{ .Values.image | quote }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
env:
  # valkey-cli reads the password from there.
  - name: REDISCLI_AUTH
    valueFrom:
      secretKeyRef: {name: {{ .Release.Name }}, key: password}
{{- end }}
