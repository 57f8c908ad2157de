{{- $name := include "yop.name" . }}
{{- $count := int .Values.shards }}
{{- $env := deepCopy (.Values.env | default dict) }}
{{- with .Values.watchNamespaces }}
{{- $_ := set $env "WATCH_NAMESPACE" (uniq . | join ",") }}
{{- end }}
{{- $variables := list }}
{{- range $variable, $value := $env }}
{{- if kindIs "map" $value }}
{{- $variables = append $variables (dict "name" $variable "valueFrom" $value.valueFrom) }}
{{- else if not (kindIs "invalid" $value) }}
{{- $variables = append $variables (dict "name" $variable "value" (include "yop.text" $value)) }}
{{- end }}
{{- end }}

{{- range $index := until $count }}
{{- $labels := include "yop.labels" $ | fromYaml }}
{{- $deployment := $name }}
{{- if gt $count 1 }}
{{- $shard := printf "shard-%d-of-%d" $index $count }}
{{- $_ := set $labels "app.kubernetes.io/component" $shard }}
{{- $deployment = print $name "-" $shard }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote $deployment }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  replicas: {{ int $.Values.replicas }}
  selector:
    matchLabels: {{- toYaml $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- merge dict $labels ($.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $.Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote $name }}
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with $.Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- toYaml $labels | nindent 14 }}
        {{- end }}
      containers:
        - name: operator
          image: {{ include "yop.image" $ | quote }}
          {{- with $.Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          args:
            - run
            - --leader-elect
            - --leader-election-id={{ $name }}
            - --log-format=json
            {{- if gt $count 1 }}
            - --shard={{ $index }}/{{ $count }}
            {{- end }}
            {{- with $.Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with $variables }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: 8080
            - name: probes
              containerPort: 8081
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with $.Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ quote $deployment }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- toYaml $labels | nindent 6 }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "yop.labels" . | nindent 4 }}
spec:
  # A replica whose watches fail is the one whose metrics matter most.
  publishNotReadyAddresses: true
  selector: {{- include "yop.labels" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
