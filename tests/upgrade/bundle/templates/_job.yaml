apiVersion: batch/v1
kind: Job
metadata:
  name: {{ name }}-{{ task }}
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: {{ ttl | default(omit) }}
  template:
    metadata:
      labels: {job: "{{ name }}-{{ task }}"}
      annotations: {dev.yop.dev/outcome: "{{ outcome | default('run') }}"}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "tools:1"}]
