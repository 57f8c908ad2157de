apiVersion: API_VERSION
kind: KIND
metadata:
  name: hello
spec:
  image: docker.io/nginxinc/nginx-unprivileged:1.27-alpine
  replicas: 2
