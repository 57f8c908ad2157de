apiVersion: v1
kind: Service
metadata:
  name: {{ service }}
  labels: {{ labels }}
spec:
  selector: {{ labels }}
  ports:
    - {name: http, port: 80, targetPort: http}
