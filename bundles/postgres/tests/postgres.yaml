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

- name: a name that starts with a digit changes only the names of the Services
  resource:
    metadata: {name: 1db}
    spec: {replicas: 2, backup: {storageSize: 1Gi}, restore: {claimName: old}}
  expect:
    objects:
      - {kind: Service, name: pg-1db-2070d859-rw}
      - {kind: Service, name: pg-1db-2070d859-ro}
      - {kind: Service, name: pg-1db-2070d859-pods}
      - {kind: PersistentVolumeClaim, name: 1db-backups}
      - {kind: ConfigMap, name: 1db-config, contains: {data: {replicas: "1db-1.pg-1db-2070d859-pods\n"}}}
      - kind: StatefulSet
        name: 1db
        rules:
          - {path: $.spec.serviceName, equals: pg-1db-2070d859-pods}
          - {path: "$..env[?@.name=='PRIMARY'].value", equals: pg-1db-2070d859-rw}
      - kind: Job
        rules:
          - {path: "$..env[?@.name=='PGHOST'].value", equals: pg-1db-2070d859-rw}
    status: {primary: pg-1db-2070d859-rw.default.svc, secretName: 1db-passwords}

- name: a long name with dots and a leading digit gives valid Services
  resource:
    metadata: {name: 9.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.end}
  expect:
    objects:
      - kind: Service
        rules:
          - {path: $.metadata.name, matches: "^[a-z][a-z0-9-]{0,61}[a-z0-9]$"}

- name: a resource can leave the user to the platform
  resource:
    spec: {platformUID: true, backup: {schedule: 0 3 * * *, storageSize: 1Gi}, restore: {claimName: old}}
  expect:
    objects:
      - kind: StatefulSet
        contains:
          spec:
            template:
              spec:
                securityContext: {runAsNonRoot: true, runAsUser: null, runAsGroup: null, fsGroup: null}
      - kind: Job
        rules:
          - {path: $..runAsUser, exists: false}
          - {path: $..runAsGroup, exists: false}
          - {path: $..fsGroup, exists: false}
      - kind: CronJob
        rules:
          - {path: $..runAsUser, exists: false}
          - {path: $..runAsGroup, exists: false}
          - {path: $..fsGroup, exists: false}

- name: a site can leave the user to the platform
  env: {PLATFORM_UID: "true"}
  expect:
    objects:
      - kind: StatefulSet
        contains:
          spec:
            template:
              spec:
                securityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}

- name: a resource can keep the fixed user on such a site
  env: {PLATFORM_UID: "true"}
  resource:
    spec: {platformUID: false}
  expect:
    objects:
      - kind: StatefulSet
        contains:
          spec:
            template:
              spec:
                securityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999}

- name: TLS mounts a certificate, and gives clients the authority
  resource:
    spec: {tls: true}
  expect:
    objects:
      - {kind: Secret, name: test-tls}
      - {kind: ConfigMap, name: test-ca}
      - {kind: ConfigMap, name: test-config, rules: [{path: "$.data['postgresql.conf']", matches: "(?m)^ssl = on$"}]}

- name: a restore from a backup takes its claim and its file
  resource:
    spec: {restore: {backup: monday}}
  given:
    - apiVersion: data.example.com/v1
      kind: PostgresBackup
      metadata: {name: monday}
      status: {complete: true, claimName: main-dumps, file: first.dump}
  expect:
    objects:
      - name: test-restore
        rules:
          - {path: "$..command[4]", equals: first.dump}
          - {path: $..claimName, equals: main-dumps}

- name: nothing starts before the backup is there
  resource:
    spec: {restore: {backup: monday}}
  expect: {error: PostgresBackup/monday}

- name: a cluster that has been restored needs its backup no more
  resource:
    spec: {restore: {backup: monday}}
  given:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: test-restored}}
  expect:
    absent: [{template: restore}]
