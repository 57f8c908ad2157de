apiVersion: v1
kind: Service
metadata:
  name: {{ name }}
  labels:
    app: {{ name }}
spec:
  selector:
    app: {{ name }}
  ports:
    - port: 80
      targetPort: {{ spec.port }}
