apiVersion: data.example.com/v1
kind: Database
metadata:
  name: orders
spec:
  database: orders
  storageSize: 2Gi
