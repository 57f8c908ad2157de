# The release is done only once a client can log in through the Service.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-check
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  activeDeadlineSeconds: 600
  template:
    spec:
      {{- include "valkey.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: check
          {{- include "valkey.container" . | nindent 10 }}
          command: [sh, -c]
          args:
            - until [ "$(timeout 3 valkey-cli -h {{ .Release.Name }} ping)" = PONG ]; do sleep 1; done
