apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/instance: orders
    app.kubernetes.io/name: database
  name: orders
  namespace: default
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: orders
      app.kubernetes.io/name: database
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: orders
        app.kubernetes.io/name: database
    spec:
      automountServiceAccountToken: false
      containers:
      - command:
        - sh
        - -c
        - |
          #!/bin/sh
          set -eu
          # The data folder appears only when it is complete, so a start that is cut off begins again.
          if [ ! -d "$PGDATA" ]; then
            new=$PGDATA.new
            rm -rf "$new"
            printf '%s' "$PGPASSWORD" >/tmp/password
            initdb --pgdata="$new" --username="$PGUSER" --pwfile=/tmp/password --auth=scram-sha-256 --encoding=UTF8
            rm /tmp/password
            echo 'host all all all scram-sha-256' >>"$new/pg_hba.conf"
            if [ "$PGDATABASE" != postgres ]; then
              echo "CREATE DATABASE \"$PGDATABASE\"" | postgres --single -D "$new" -c exit_on_error=on postgres >/dev/null
            fi
            mv "$new" "$PGDATA"
          fi
          # Mounting the volume may have opened the folder to the group, which PostgreSQL refuses.
          chmod 700 "$PGDATA"
          exec postgres -c listen_addresses='*' -c unix_socket_directories=/tmp
        env:
        - name: PGDATA
          value: /data/pgdata
        - name: PGHOST
          value: /tmp
        - name: PGUSER
          value: app
        - name: PGDATABASE
          value: orders
        - name: PGPASSWORD
          valueFrom:
            secretKeyRef:
              key: password
              name: orders
        image: docker.io/library/postgres:17
        lifecycle:
          preStop:
            exec:
              command:
              - pg_ctl
              - stop
              - --mode=fast
        name: postgres
        ports:
        - containerPort: 5432
          name: postgres
        readinessProbe:
          exec:
            command:
            - pg_isready
            - --host=127.0.0.1
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /data
          name: data
        - mountPath: /tmp
          name: tmp
      enableServiceLinks: false
      securityContext:
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 999
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile:
          type: RuntimeDefault
      volumes:
      - name: data
        persistentVolumeClaim:
          claimName: orders
      - emptyDir: {}
        name: tmp
---
apiVersion: v1
data:
  password: UExBQ0VIT0xERVJQTEFDRUhPTERFUlBM
  url: cG9zdGdyZXNxbDovL2FwcDpQTEFDRUhPTERFUlBMQUNFSE9MREVSUExAb3JkZXJzLmRlZmF1bHQuc3ZjOjU0MzIvb3JkZXJz
  username: YXBw
kind: Secret
metadata:
  labels:
    app.kubernetes.io/instance: orders
    app.kubernetes.io/name: database
  name: orders
  namespace: default
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: orders
    app.kubernetes.io/name: database
  name: orders
  namespace: default
spec:
  ports:
  - name: postgres
    port: 5432
    targetPort: postgres
  selector:
    app.kubernetes.io/instance: orders
    app.kubernetes.io/name: database
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  labels:
    app.kubernetes.io/instance: orders
    app.kubernetes.io/name: database
  name: orders
  namespace: default
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 2Gi
