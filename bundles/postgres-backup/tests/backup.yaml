# yaml-language-server: $schema=../../../schemas/test.json
- name: it dumps with the cluster's version, onto a claim that all its backups share
  resource: ../examples/monday.yaml
  given: [../examples/main.yaml]
  expect:
    objects:
      - {kind: PersistentVolumeClaim, name: main-dumps, contains: {spec: {storageClassName: fast}}}
      - kind: Job
        name: monday-dump
        rules:
          - {path: "$..containers[0].image", equals: "docker.io/library/postgres:16"}
          - {path: "$..env[?@.name=='PGHOST'].value", equals: main-rw}
    status: {complete: false, file: null}

- name: it reports the file and its size, and is then complete
  resource: ../examples/monday.yaml
  given: [../examples/main.yaml]
  results:
    dump: {file: first.dump, bytes: 2048}
  expect:
    status: {complete: true, claimName: main-dumps, file: first.dump, bytes: 2048}

- name: it waits for its cluster
  resource: ../examples/monday.yaml
  expect:
    conditions:
      Ready: {reason: WaitingForInput, message: PostgresCluster/main}

- name: one that is complete never dumps again
  resource:
    spec: {cluster: main}
    status: {complete: true}
  given: [../examples/main.yaml]
  expect:
    absent: [{kind: Job}]
