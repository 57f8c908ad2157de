# yaml-language-server: $schema=../../schemas/bundle.json
description: One PostgreSQL server for development and small jobs, with no replica and no backup.
names: {shortNames: [db]}

spec:
  version: string | default=17 pattern=^[0-9]+$ maxLength=3 immutable=true description="The major version of PostgreSQL."
  database: string | default=app pattern=^[a-z_][a-z0-9_]*$ maxLength=63 immutable=true
  user: string | default=app pattern=^[a-z_][a-z0-9_]*$ maxLength=63 immutable=true
  storageSize: quantity | default=1Gi description="It can grow if the storage class allows that, and never shrink."
  storageClassName: string | maxLength=253 immutable=true
  keepData: boolean | default=false description="Keep the volume and the password when this is deleted. A new Database of the same name takes them back."
  platformUID: boolean | description="Set no user or group, for a platform that assigns them, such as OpenShift. Do not change it once there is data."
  resources:
    requests:
      cpu: quantity | default=100m
      memory: quantity | default=256Mi
    limits: map[string]quantity

let:
  app: "{{ name | dns_name }}"
  # A Service's name must start with a letter. The hash keeps the new name apart from those of other resources.
  service: "{{ app if app | regex_search('^[a-z]') else 'db-' ~ app[:50] ~ '-' ~ (name | sha256)[:8] }}"
  platformUID: "{{ spec.platformUID | default(vars.platformUID | default(false) | bool) }}"
  labels: {app.kubernetes.io/name: database, app.kubernetes.io/instance: "{{ app }}"}
  host: "{{ service }}.{{ metadata.namespace }}.svc"

secrets:
  # It is stored in the Secret that templates/secret.yaml renders, which is kept whenever the volume is.
  password: {length: 24, secretName: "{{ app }}"}

children:
  volume: {keep: "{{ spec.keepData }}"}

status:
  host: {value: "{{ host }}", column: Host}
  secretName: {child: secret, path: $.metadata.name, column: Secret, description: "The Secret with the password and the connection URL."}
