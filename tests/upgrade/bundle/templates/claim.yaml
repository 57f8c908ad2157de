{% if spec.extras %}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ name }}-claim
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{% endif %}
