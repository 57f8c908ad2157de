{% if spec.backup %}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ app }}-backups
  labels: {{ labels }}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: {{ spec.storageClassName | default(omit) }}
  resources:
    requests:
      storage: {{ spec.backup.storageSize }}
{% endif %}
