//! Templates of charts that several tests use.

pub const CONFIG: (&str, &str) = (
    "config.yaml",
    r#"
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  text: {{ .Values.text | default "hello" | quote }}
"#,
);

/// A password that is drawn only while the Secret has none, as most public charts do it.
pub const LOGIN: (&str, &str) = (
    "login.yaml",
    r#"
{{- $old := (lookup "v1" "Secret" .Release.Namespace (print .Release.Name "-login")).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-login
data:
  {{- range .Values.users | default (list "admin") }}
  {{ . }}: {{ if hasKey $old . }}{{ get $old . }}{{ else }}{{ randAlphaNum 20 | b64enc }}{{ end }}
  {{- end }}
"#,
);

/// Its pods restart when one of the files in `checksums` renders otherwise.
pub const WEB: (&str, &str) = (
    "web.yaml",
    r#"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations:
        {{- range .Values.checksums }}
        checksum/{{ . }}: {{ include (print $.Template.BasePath "/" . ".yaml") $ | sha256sum }}
        {{- end }}
    spec:
      containers:
        - name: web
          image: {{ .Values.image | default "web:1" }}
"#,
);

/// A Job that is a hook. The value of its name says how its pod fares: `hold`, `fail` or `run`.
pub fn hook(name: &str, events: &str, more_annotations: &str) -> String {
    format!(
        r#"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {name}
  annotations: {{helm.sh/hook: "{events}", {more_annotations}}}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {{hook: {name}}}
      annotations: {{dev.yop.dev/outcome: {{{{ .Values.{name} | default "run" }}}} }}
    spec:
      restartPolicy: Never
      containers: [{{name: job, image: "job:1"}}]
"#
    )
}
