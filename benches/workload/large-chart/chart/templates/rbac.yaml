apiVersion: v1
kind: ServiceAccount
metadata: {{- include "web.metadata" . | nindent 2 }}
automountServiceAccountToken: {{ not (empty .Values.rbac.rules) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "web.metadata" . | nindent 2 }}
rules: {{- toYaml .Values.rbac.rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "web.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "web.fullname" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "web.fullname" . }}
    namespace: {{ .Release.Namespace }}
