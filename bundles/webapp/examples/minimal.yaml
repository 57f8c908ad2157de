apiVersion: apps.example.com/v1
kind: WebApp
metadata:
  name: hello
spec:
  image: docker.io/nginxinc/nginx-unprivileged:1.27-alpine
