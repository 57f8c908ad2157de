{% if spec.restore and not inputs.restored %}
{% set dump = inputs.backup.status if fromBackup else spec.restore %}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ app }}-restore
  labels: {{ labels }}
spec: {{ render('_job.yaml', script='_restore.sh', arguments=[dump.file | default('')], claim=dump.claimName) }}
{% endif %}
