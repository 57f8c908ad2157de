{% if spec.backup and spec.backup.schedule %}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ app }}-backup
  labels: {{ labels }}
spec:
  schedule: {{ spec.backup.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec: {{ render('_job.yaml', script='_dump.sh', arguments=['scheduled', spec.backup.keep | default(7) | string], claim=app ~ '-backups') }}
{% endif %}
