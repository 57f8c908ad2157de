apiVersion: v1
kind: Secret
metadata:
  name: {{ app }}
  labels: {{ labels }}
stringData:
  username: {{ spec.user }}
  password: {{ secrets.password }}
  url: postgresql://{{ spec.user }}:{{ secrets.password | urlencode | replace('/', '%2F') }}@{{ host }}:5432/{{ spec.database }}
