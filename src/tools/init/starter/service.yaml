apiVersion: v1
kind: Service
metadata:
  name: {{ name | dns_name }}
  labels: {{ labels }}
spec:
  selector: {{ labels }}
  ports:
    - name: http
      port: 80
      targetPort: http
