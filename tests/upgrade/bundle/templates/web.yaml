apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ name }}-web
spec:
  replicas: 1
  selector: {matchLabels: {web: "{{ name }}"}}
  template:
    metadata:
      labels: {web: "{{ name }}"}
      annotations: {token: "{{ secrets.token | sha256 }}", login: "{{ children.login.metadata.uid }}"}
    spec:
      containers: [{name: web, image: "web:1"}]
