# yaml-language-server: $schema=../../schemas/bundle.json
description: A team's namespace, with a quota, default limits and access for its members. Deleting it deletes the namespace.
scope: Cluster

types:
  Member:
    name: string | required=true minLength=1 maxLength=253
    kind: string | default=User enum="User,Group"
    role: string | default=edit enum="admin,edit,view"

spec:
  members: '[]Member | default=[] maxItems=200'
  podSecurity: string | default=baseline enum="baseline,restricted" description="The Pod Security level that the namespace enforces."
  quota:
    cpu: quantity | default=4 description="The sum of the CPU requests of all pods."
    memory: quantity | default=8Gi description="The sum of the memory requests of all pods."
    storage: quantity | default=50Gi
    pods: integer | default=50 minimum=0
  containerDefaults:
    cpu: quantity | default=100m description="The request of a container that names none."
    memory: quantity | default=256Mi description="The request and the limit of a container that names none."

let:
  labels:
    app.kubernetes.io/name: tenant
    app.kubernetes.io/instance: "{{ name | dns_name }}"

status:
  namespace: {child: namespace, path: $.metadata.name, column: Namespace}
  members: {value: "{{ spec.members | length }}", type: integer, column: Members}
