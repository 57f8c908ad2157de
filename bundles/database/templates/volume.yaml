apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ app }}
  labels: {{ labels }}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: {{ spec.storageClassName | default(omit) }}
  resources:
    requests:
      storage: {{ spec.storageSize }}
