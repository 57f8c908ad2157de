{% if previousSecrets.app %}
{% set password = {'name': 'PASSWORD', 'valueFrom': {'secretKeyRef': {'name': app ~ '-passwords', 'key': 'app'} } } %}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ app }}-rotate
  labels: {{ labels }}
spec: {{ render('_job.yaml', script='_rotate.sh', arguments=[(secrets.app | sha256)[:4]], variables=[password]) }}
{% endif %}
