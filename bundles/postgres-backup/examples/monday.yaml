apiVersion: data.example.com/v1
kind: PostgresBackup
metadata:
  name: monday
spec:
  cluster: main
