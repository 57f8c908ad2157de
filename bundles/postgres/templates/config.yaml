apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ app }}-config
  labels: {{ labels }}
data:
  common.sh: {{ file('_common.sh') }}
  start.sh: {{ file('_start.sh') }}
  follow.sh: {{ file('_follow.sh') }}
  ready.sh: {{ file('_ready.sh') }}
  recover.sh: {{ file('_recover.sh') }}
  reload.sh: {{ file('_reload.sh') if spec.tls else omit }}
  pg_hba.conf: |
    local all all trust
    host replication replicator all scram-sha-256
    host all all all scram-sha-256
  postgresql.conf: {{ render('_settings.conf') }}
  replicas: |
    {% for number in range(1, spec.replicas) %}
    {{ app }}-{{ number }}.{{ service }}-pods
    {% endfor %}
