apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ app }}
  labels: {{ labels }}
spec:
  replicas: {{ spec.replicas }}
  serviceName: {{ service }}-pods
  podManagementPolicy: Parallel
  # A replica that comes back later copies the primary afresh. Deleting the cluster leaves every volume.
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Retain}
  selector:
    matchLabels: {{ servers }}
  template:
    metadata:
      labels: {{ servers }}
      annotations:
        {# The list of replicas is left out, so that scaling restarts no server. #}
        checksum/config: {{ render('config.yaml').data | combine({'replicas': none}) | sha256 }}
    spec:
      <<: {{ render('_pod.yaml') }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ servers }}
      containers:
        - <<: {{ render('_container.yaml') }}
          command: [sh, /config/start.sh]
          env:
            - {name: PGDATA, value: /data/pgdata}
            - {name: PRIMARY, value: "{{ service }}-rw"}
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {% for user in ['postgres', 'app', 'reader', 'replicator'] %}
            - name: PASSWORD_{{ user | upper }}
              valueFrom:
                secretKeyRef: {name: "{{ app }}-passwords", key: "{{ user }}"}
            {% endfor %}
          ports:
            - {name: postgres, containerPort: 5432}
          resources: {{ spec.resources or omit }}
          lifecycle:
            preStop:
              exec:
                command: [pg_ctl, stop, --mode=fast]
          readinessProbe:
            exec:
              {% if spec.tls %}
              command: [sh, -c, sh /config/reload.sh; exec sh /config/ready.sh]
              {% else %}
              command: [sh, /config/ready.sh]
              {% endif %}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /config}
            - {name: tmp, mountPath: /tmp}
            {% if spec.tls %}
            - {name: tls, mountPath: /tls}
            {% endif %}
      volumes:
        - name: config
          configMap: {name: "{{ app }}-config"}
        - {name: tmp, emptyDir: {}}
        {% if spec.tls %}
        # PostgreSQL takes a key that its group can read only if root owns it, as here.
        - name: tls
          secret: {secretName: "{{ app }}-tls", defaultMode: 0640}
        {% endif %}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        storageClassName: {{ spec.storageClassName | default(omit) }}
        resources:
          requests:
            storage: {{ spec.storageSize }}
