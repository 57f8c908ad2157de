apiVersion: v1
kind: Service
metadata:
  name: {{ service }}-rw
  labels: {{ labels }}
spec:
  selector:
    <<: {{ servers }}
    statefulset.kubernetes.io/pod-name: {{ app }}-0
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ service }}-pods
  labels: {{ labels }}
spec:
  clusterIP: None
  # A primary without data must reach the replicas, whether or not they are ready.
  publishNotReadyAddresses: true
  selector: {{ servers }}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
