{{- $name := include "yop.name" . }}
{{- $rules := .Files.Get "files/rules.yaml" | fromYaml }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}

{{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "verbs" (list "create" "get" "update") }}
{{- include "yop.role" (dict "top" $ "name" (print $name "-leader-election") "namespace" .Release.Namespace "rules" (list $leases)) }}

{{- /* Two operators of one name in different namespaces must not share a ClusterRole. */}}
{{- $qualified := print .Release.Namespace ":" $name }}
{{- if .Values.watchNamespaces }}
{{- include "yop.role" (dict "top" $ "name" $qualified "rules" $rules.cluster) }}
{{- range uniq .Values.watchNamespaces }}
{{- include "yop.role" (dict "top" $ "name" $qualified "namespace" . "rules" $rules.namespace) }}
{{- end }}
{{- else }}
{{- include "yop.role" (dict "top" $ "name" $qualified "rules" $rules.everywhere) }}
{{- end }}

{{- if and .Values.rbac.aggregateRoles $rules.view }}
{{- range $role, $addsTo := dict "view" (list "view" "edit" "admin") "edit" (list "edit" "admin") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ print $qualified "-" $role | quote }}
  labels:
    {{- range $addsTo }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
    {{- end }}
rules: {{- get $rules $role | toYaml | nindent 2 }}
{{- end }}
{{- end }}
