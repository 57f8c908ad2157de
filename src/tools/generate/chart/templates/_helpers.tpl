{{- /* Helm shares these names among the charts of a release, so one must never come to mean something else. */ -}}

{{- /* The chart's own name would change with the alias that another chart gives it, and the Lease with that. */ -}}
{{- define "yop.name" -}}
{{ .Values.nameOverride | default (.Files.Get "files/operator.yaml" | fromYaml).name }}
{{- end -}}

{{- define "yop.image" -}}
{{- $tag := include "yop.text" (dig "tag" "" .Values.image) -}}
{{ .Values.image.repository }}{{ if $tag }}:{{ $tag }}{{ else }}{{ (.Files.Get "files/operator.yaml" | fromYaml).imageVersion }}{{ end }}
{{- end -}}

{{- /* They are also the Deployment's selector, which cannot change. */ -}}
{{- define "yop.labels" -}}
app.kubernetes.io/name: {{ include "yop.name" . | quote }}
{{- end -}}

{{- /* A value as text. `toString` would write a million as 1e+06. */ -}}
{{- define "yop.text" -}}
{{ ternary . (toJson .) (kindIs "string" .) }}
{{- end -}}

{{- /* A role and its binding. Without `namespace`, they are for the whole cluster. */ -}}
{{- define "yop.role" -}}
{{- if .rules }}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- pick . "name" "namespace" | toYaml | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- pick . "name" "namespace" | toYaml | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "yop.name" .top | quote }}
    namespace: {{ quote .top.Release.Namespace }}
{{- end }}
{{- end -}}
