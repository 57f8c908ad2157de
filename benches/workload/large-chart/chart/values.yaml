nameOverride: ""
image: example/web:1
pullPolicy: IfNotPresent
pullSecrets: [registry]
replicas: 2
port: 8080
greeting: hello
domain: example.com
commonLabels:
  example.com/team: storefront
  example.com/instance: "{{ .Release.Namespace }}.{{ .Release.Name }}"
commonAnnotations:
  example.com/runbook: "https://runbooks.{{ .Values.domain }}/{{ .Chart.Name }}"
podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "{{ .Values.metrics.port }}"
metrics:
  enabled: true
  port: 9090
  image: example/exporter:1
  resources:
    requests: {cpu: 10m, memory: 16Mi}
    limits: {memory: 32Mi}
database:
  host: "{{ .Release.Name }}-db.{{ .Release.Namespace }}.svc"
  port: 5432
  user: web
  password: not-a-real-password
settings:
  server:
    listen: "0.0.0.0:{{ .Values.port }}"
    publicUrl: 'https://{{ include "web.host" . }}'
    timeouts: {read: 30s, write: 30s, idle: 2m}
  log: {level: info, format: json}
  cache: {size: 256Mi, ttl: 10m}
  features: {search: true, checkout: true, reviews: false}
env:
  TZ: UTC
  SERVICE_NAME: '{{ include "web.fullname" . }}'
  TRACING_ENDPOINT: "http://collector.{{ .Release.Namespace }}.svc:4317"
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 256Mi}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
probes:
  startup: {path: /healthz, periodSeconds: 2, failureThreshold: 30}
  liveness: {path: /healthz, periodSeconds: 10, failureThreshold: 3}
  readiness: {path: /readyz, periodSeconds: 5, failureThreshold: 2}
spreadOver: [kubernetes.io/hostname, topology.kubernetes.io/zone]
nodeSelector: {kubernetes.io/os: linux}
tolerations:
  - {key: dedicated, operator: Equal, value: web, effect: NoSchedule}
rbac:
  rules:
    - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
ingress:
  enabled: true
  className: public
  paths: [/, /api]
autoscaling:
  enabled: true
  maxReplicas: 10
  targets: {cpu: 70, memory: 80}
networkPolicy:
  enabled: true
  fromNamespaces: [ingress, monitoring]
