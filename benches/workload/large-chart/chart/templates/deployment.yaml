apiVersion: apps/v1
kind: Deployment
metadata: {{- include "web.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "web.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "web.labels" . | nindent 8 }}
      annotations:
        {{- range list "config" "secret" }}
        checksum/{{ . }}: {{ include (printf "%s/%s.yaml" $.Template.BasePath .) $ | sha256sum }}
        {{- end }}
        {{- include "web.expand" (list .Values.podAnnotations .) | nindent 8 }}
    spec:
      serviceAccountName: {{ include "web.fullname" . }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      imagePullSecrets:
        {{- range .Values.pullSecrets }}
        - name: {{ . }}
        {{- end }}
      containers:
        - name: web
          image: {{ .Values.image | quote }}
          imagePullPolicy: {{ .Values.pullPolicy }}
          args: [--settings, /etc/web/settings.yaml]
          ports:
            - name: http
              containerPort: {{ .Values.port }}
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: {{ include "web.fullname" . }}
                  key: url
            {{- range $name, $value := .Values.env }}
            - name: {{ $name }}
              value: {{ include "web.expand" (list $value $) | quote }}
            {{- end }}
          {{- include "web.probes" . | trim | nindent 10 }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - name: settings
              mountPath: /etc/web
              readOnly: true
            - name: scratch
              mountPath: /tmp
        {{- if .Values.metrics.enabled }}
        - name: exporter
          image: {{ .Values.metrics.image | quote }}
          ports:
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
          resources: {{- toYaml .Values.metrics.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
        {{- end }}
      volumes:
        - name: settings
          configMap:
            name: {{ include "web.fullname" . }}
        - name: scratch
          emptyDir: {}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      topologySpreadConstraints:
        {{- range .Values.spreadOver }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "web.selector" $ | nindent 14 }}
        {{- end }}
