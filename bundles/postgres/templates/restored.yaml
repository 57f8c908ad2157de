{% if fromBackup %}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ app }}-restored
  labels: {{ labels }}
data:
  backup: {{ spec.restore.backup }}
{% endif %}
