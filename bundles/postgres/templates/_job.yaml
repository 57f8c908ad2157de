{# The spec of a Job that runs `script` with `arguments` against the primary, with any `claim` at /backups and
   any more `variables`. #}
backoffLimit: 3
template:
  metadata:
    labels: {{ labels }}
  spec:
    <<: {{ render('_pod.yaml') }}
    restartPolicy: Never
    containers:
      - <<: {{ render('_container.yaml') }}
        command: {{ ['sh', '-c', file(script), 'sh'] + arguments }}
        env:
          - {name: PGHOST, value: "{{ service }}-rw"}
          - {name: PGUSER, value: postgres}
          - {name: PGDATABASE, value: app}
          - {name: PGCONNECT_TIMEOUT, value: "10"}
          - name: PGPASSWORD
            valueFrom:
              secretKeyRef: {name: "{{ app }}-passwords", key: postgres}
          - {{ variables | default([]) | splice }}
    {% if claim %}
        volumeMounts:
          - {name: backups, mountPath: /backups}
    volumes:
      - name: backups
        persistentVolumeClaim: {claimName: "{{ claim }}"}
    {% endif %}
