{{- define "web.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "web.fullname" -}}
{{ list .Release.Name (include "web.name" .) | uniq | join "-" | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "web.host" -}}
{{ printf "%s.%s" .Release.Name .Values.domain }}
{{- end }}

{{/* Takes a value and the root. The value may hold templates. */}}
{{- define "web.expand" -}}
{{- $value := first . }}
{{- tpl (ternary $value (toYaml $value) (kindIs "string" $value)) (last .) }}
{{- end }}

{{- define "web.selector" -}}
app.kubernetes.io/name: {{ include "web.name" . }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "web.labels" -}}
{{- $own := dict "app.kubernetes.io/version" .Chart.AppVersion "app.kubernetes.io/managed-by" .Release.Service }}
{{- $_ := set $own "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_") }}
{{- $given := include "web.expand" (list .Values.commonLabels .) | fromYaml }}
{{- merge (include "web.selector" . | fromYaml) $own $given | toYaml }}
{{- end }}

{{- define "web.metadata" -}}
name: {{ include "web.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "web.labels" . | nindent 2 }}
{{- with .Values.commonAnnotations }}
annotations: {{- include "web.expand" (list . $) | nindent 2 }}
{{- end }}
{{- end }}

{{- define "web.probes" -}}
{{- range $sort, $probe := .Values.probes }}
{{ $sort }}Probe:
  httpGet:
    path: {{ $probe.path }}
    port: http
  {{- omit $probe "path" | toYaml | nindent 2 }}
{{- end }}
{{- end }}
