apiVersion: v1
kind: Secret
metadata: {{- include "web.metadata" . | nindent 2 }}
data:
  {{- with .Values.database }}
  {{- $password := required "database.password is required" .password }}
  password: {{ $password | b64enc }}
  url: {{ printf "postgres://%s:%s@%s:%d/web" .user (urlquery $password) (tpl .host $) (int .port) | b64enc }}
  {{- end }}
