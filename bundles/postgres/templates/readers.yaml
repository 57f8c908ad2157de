# A selector cannot say "every pod but 0", so this leads to the primary too. The user `reader` can write on none.
apiVersion: v1
kind: Service
metadata:
  name: {{ service }}-ro
  labels: {{ labels }}
spec:
  selector: {{ servers }}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
