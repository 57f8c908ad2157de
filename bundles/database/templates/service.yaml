apiVersion: v1
kind: Service
metadata:
  name: {{ service }}
  labels: {{ labels }}
spec:
  selector: {{ labels }}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
