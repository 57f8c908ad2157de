{# Each {{ }} is one value and keeps its type, so a map needs no quoting or indenting. #}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ name | dns_name }}
  labels: {{ labels }}
spec:
  replicas: {{ spec.replicas }}
  selector:
    matchLabels: {{ labels }}
  template:
    metadata:
      labels: {{ labels }}
    spec:
      containers:
        - name: web
          image: {{ spec.image }}
          ports:
            - name: http
              containerPort: {{ spec.port }}
