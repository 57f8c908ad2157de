apiVersion: apps.example.com/v1
kind: WebApp
metadata:
  name: shop
spec:
  image: docker.io/nginxinc/nginx-unprivileged:1.27-alpine
  replicas: 2
  config:
    GREETING: Welcome
  resources:
    limits: {memory: 512Mi}
  ingress:
    host: shop.example.com
    tlsSecret: shop-tls
