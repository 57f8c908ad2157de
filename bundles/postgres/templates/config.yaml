apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ app }}-config
  labels: {{ labels }}
data:
  start.sh: {{ file('_start.sh') }}
  pg_hba.conf: |
    local all all trust
    host replication replicator all scram-sha-256
    host all all all scram-sha-256
  postgresql.conf: |
    wal_keep_size = 256MB
    {% for key, value in (inputs.settings | dig('data') | default({})) | items %}
    {% if not key | regex_search('^[A-Za-z_][A-Za-z0-9_.]*$') or '\n' in value.strip() %}
    {{ fail('the setting ' ~ key ~ ' in the ConfigMap ' ~ spec.settingsFrom ~ ' must be a name and a value of one line') }}
    {% endif %}
    {{ key }} = '{{ value.strip() | replace("\\", "\\\\") | replace("'", "''") }}'
    {% endfor %}
