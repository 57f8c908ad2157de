apiVersion: batch/v1
kind: Job
metadata:
  name: {{ name | dns_name(max=58) }}-dump
  labels: {{ labels }}
spec: {{ render('_job.yaml', script='_dump.sh', arguments=[name | dns_name], claim=app ~ '-dumps') }}
