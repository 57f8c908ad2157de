{% if spec.restore %}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ app }}-restore
  labels: {{ labels }}
spec: {{ render('_job.yaml', script='_restore.sh', arguments=[spec.restore.file | default('')], claim=spec.restore.claimName) }}
{% endif %}
