apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ name }}
  labels:
    app: {{ name }}
spec:
  replicas: {{ spec.replicas }}
  selector:
    matchLabels:
      app: {{ name }}
  template:
    metadata:
      labels:
        app: {{ name }}
    spec:
      containers:
        - name: web
          image: {{ spec.image }}
          ports:
            - containerPort: {{ spec.port }}
          envFrom:
            - configMapRef:
                name: {{ name }}
