apiVersion: v1
kind: Secret
metadata:
  name: {{ name }}-login
stringData:
  url: app:{{ secrets.password }}@{{ name }}
