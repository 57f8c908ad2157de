apiVersion: v1
kind: Service
metadata:
  name: {{ app }}
  labels: {{ labels }}
spec:
  selector: {{ labels }}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
