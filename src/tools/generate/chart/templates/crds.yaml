{{- /* Helm never upgrades what is in crds/. And as a file, nothing in a CRD can be taken for a template. */ -}}
{{- if .Values.crds.enabled }}
{{ .Files.Get "files/crds.yaml" }}
{{- end }}
