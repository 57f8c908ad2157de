apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ app }}-dumps
  labels: {{ labels }}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: {{ inputs.source.spec.storageClassName | default(omit) }}
  resources:
    requests:
      storage: {{ spec.storageSize }}
