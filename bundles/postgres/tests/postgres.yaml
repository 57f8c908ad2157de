# yaml-language-server: $schema=../../../schemas/test.json
- name: a schedule gives a CronJob and a volume for the dumps
  resource: ../examples/main.yaml
  expect:
    objects:
      - {kind: CronJob, contains: {spec: {schedule: 0 3 * * *}}}
      - {kind: PersistentVolumeClaim, name: main-backups}
      - {kind: StatefulSet, contains: {spec: {replicas: 2}}}
    absent: [{kind: Job}]
    conditions:
      ServiceReady: {status: true}
      StatefulSetReady: {status: false}
    status: {phase: Progressing}

- name: settings are quoted for PostgreSQL
  resource:
    spec: {settingsFrom: tuning}
  given:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: tuning}, data: {application_name: "it's"}}
  expect:
    objects:
      - template: config
        rules:
          - {path: "$.data['postgresql.conf']", matches: "application_name = 'it''s'"}

- name: it waits for its settings
  resource:
    spec: {settingsFrom: tuning}
  expect:
    conditions:
      Ready: {reason: WaitingForInput, message: ConfigMap/tuning}

- name: the restore starts once the servers are ready
  resource: ../examples/restored.yaml
  given:
    - apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: restored}
      status: {replicas: 1, readyReplicas: 1, updatedReplicas: 1}
  expect:
    objects: [{kind: Job, name: restored-restore}]
    status: {phase: Restoring, readyReplicas: 1}

- name: deleting it takes a last backup
  resource: ../examples/main.yaml
  deleting: true
  expect:
    objects: [{kind: Job, name: main-last-backup}]

- name: there are at most seven servers
  resource:
    spec: {replicas: 8}
  expect: {error: spec.replicas must be at most 7}
