{# The dump of a cluster whose restore never finished would be empty, and the newest. #}
{% set unrestored = children.restore and not children.restore | dig('status', 'succeeded') %}
{% if spec.backup and children.statefulset and not unrestored %}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ app }}-last-backup
  labels: {{ labels }}
spec: {{ render('_job.yaml', script='_dump.sh', arguments=['last'], claim=app ~ '-backups') }}
{% endif %}
