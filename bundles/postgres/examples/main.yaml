apiVersion: data.example.com/v1
kind: PostgresCluster
metadata:
  name: main
spec:
  replicas: 2
  storageSize: 10Gi
  resources:
    requests: {cpu: 250m, memory: 512Mi}
  backup:
    schedule: 0 3 * * *
    storageSize: 20Gi
