# Every policy, hook and mark of the first release. It must stay as that release reads it.
spec:
  extras: boolean | default=true
  hook: string | default=run
  service: string | default=first
  schema: integer | default=1
let:
  elsewhere: "{{ metadata.namespace }}-{{ name }}"
inputs:
  site: {apiVersion: v1, kind: ConfigMap, name: site}
secrets:
  password: {secretName: "{{ name }}-login"}
  token: {length: 40, key: api-token, keep: true}
children:
  adopted: {adopt: true}
  backup: {hook: delete}
  claim: {keep: "{{ spec.schema > 0 }}"}
  farewell: {hook: delete, after: [backup], timeout: 1h, onFailure: continue}
  migrate: {update: once, onceKey: "{{ spec.schema }}"}
  namespace: {crossNamespace: true}
  remote: {crossNamespace: true}
  retained: {prune: false}
  seed: {update: create-only}
  set: {update: recreate}
  short-lived: {update: once}
  web:
    after: [migrate, login]
    ignore: [$.spec.replicas]
    ready: [{path: $.status.readyReplicas, atLeast: 1}]
    failed: [{path: $.spec.paused, equals: true}]
conditions:
  Migrated: {child: migrate}
status:
  replicas: {child: web, path: $.status.readyReplicas, type: integer}
