apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ app }}
  labels: {{ labels }}
spec:
  replicas: 1
  # Two servers must never have the volume at once.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{ labels }}
  template:
    metadata:
      labels: {{ labels }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        {% if not platformUID %}
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        {% endif %}
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: {{ vars.image | default('docker.io/library/postgres') }}:{{ spec.version }}
          command: [sh, -c, "{{ file('_user.sh') if platformUID else '' }}{{ file('_start.sh') }}"]
          env:
            - {name: PGDATA, value: /data/pgdata}
            - {name: PGHOST, value: /tmp}
            - {name: PGUSER, value: "{{ spec.user }}"}
            - {name: PGDATABASE, value: "{{ spec.database }}"}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: "{{ app }}", key: password}
          ports:
            - {name: postgres, containerPort: 5432}
          resources: {{ spec.resources }}
          lifecycle:
            preStop:
              exec:
                command: [pg_ctl, stop, --mode=fast]
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1]
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: "{{ app }}"}
        - {name: tmp, emptyDir: {}}
