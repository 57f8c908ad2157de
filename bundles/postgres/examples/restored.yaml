apiVersion: data.example.com/v1
kind: PostgresCluster
metadata:
  name: restored
spec:
  storageSize: 10Gi
  restore:
    claimName: main-backups
