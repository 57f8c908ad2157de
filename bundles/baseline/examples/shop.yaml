apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    platform.example.com/baseline: "true"
