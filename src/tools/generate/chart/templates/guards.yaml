{{- /* It renders nothing, and stops a release that could not work. */ -}}

{{- range (.Files.Get "files/operator.yaml" | fromYaml).requiredVariables }}
{{- if kindIs "invalid" (index ($.Values.env | default dict) .) }}
{{- required (printf "the operator does not start without the variable %s; set env.%s" . .) nil }}
{{- end }}
{{- end }}

{{- /* Under another number of shards the operator has other Leases, so it would run beside its old self. */}}
{{- $name := include "yop.name" . }}
{{- $running := 0 }}
{{- range (lookup "apps/v1" "Deployment" .Release.Namespace "").items }}
{{- $isOwn := regexMatch (printf "^%s(-shard-[0-9]+-of-[0-9]+)?$" $name) .metadata.name }}
{{- if and $isOwn (gt (int .spec.replicas) 0) }}
{{- $running = regexFind "[0-9]+$" (trimPrefix $name .metadata.name) | default 1 | int }}
{{- end }}
{{- end }}
{{- if and $running (ne $running (int .Values.shards)) (gt (int .Values.replicas) 0) }}
{{- fail (printf "the operator runs with shards=%d; keep that, or upgrade once with replicas=0 and then start the new shards" $running) }}
{{- end }}
