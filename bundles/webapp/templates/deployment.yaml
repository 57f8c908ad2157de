apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ app }}
  labels: {{ labels }}
spec:
  replicas: {{ spec.replicas }}
  selector:
    matchLabels: {{ labels }}
  strategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  template:
    metadata:
      labels: {{ labels }}
      annotations:
        checksum/config: {{ render('config.yaml') | sha256 }}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: {{ omit if platformUID else spec.runAsUser }}
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ labels }}
      containers:
        - name: web
          image: {{ spec.image }}
          args: {{ spec.args | default(omit) }}
          ports:
            - name: http
              containerPort: {{ spec.port }}
          envFrom:
            - configMapRef:
                name: {{ app }}
          resources: {{ spec.resources }}
          startupProbe:
            tcpSocket: {port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: "{{ spec.healthPath }}", port: http}
            periodSeconds: 5
          # Only a dead listener restarts the container. A dependency that is down should not.
          livenessProbe:
            tcpSocket: {port: http}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
