# yaml-language-server: $schema=../../../schemas/test.json
- name: the data folder cannot be moved
  resource:
    spec: {settingsFrom: tuning}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {data_directory: /tmp}
  expect: {error: names a file or a folder}

- name: the rules of access cannot be replaced, in any letter case
  resource:
    spec: {settingsFrom: tuning}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {HBA_File: /tmp/open}
  expect: {error: names a file or a folder}

- name: no file can be included
  resource:
    spec: {settingsFrom: tuning}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {include: /etc/passwd}
  expect: {error: would read another file}

- name: no folder can be included
  resource:
    spec: {settingsFrom: tuning}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {Include_Dir: /tmp}
  expect: {error: would read another file}

- name: no command can be run
  resource:
    spec: {settingsFrom: tuning}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {archive_command: id}
  expect: {error: chooses code}

- name: no library can be loaded by its path
  resource:
    spec: {settingsFrom: tuning}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {shared_preload_libraries: /tmp/own.so}
  expect: {error: not allowed to hold a path}

- name: the port is fixed
  resource:
    spec: {settingsFrom: tuning}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {PORT: "5433"}
  expect: {error: the probes depend on it}

- name: a replica cannot be pointed elsewhere
  resource:
    spec: {settingsFrom: tuning}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {primary_conninfo: host=other}
  expect: {error: the replicas depend on it}

- name: replicas need their WAL
  resource:
    spec: {settingsFrom: tuning, replicas: 2}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {wal_level: Minimal}
  expect: {error: could not follow}

- name: each replica needs a sender
  resource:
    spec: {settingsFrom: tuning, replicas: 3}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {max_wal_senders: "1"}
  expect: {error: could not follow}

- name: a value cannot hold a NUL
  resource:
    spec: {settingsFrom: tuning}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {application_name: "a\0b"}
  expect: {error: no control character}

- name: a value cannot hold a second line
  resource:
    spec: {settingsFrom: tuning}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {application_name: "a\nport = 1"}
  expect: {error: one line}

- name: a value cannot hold a carriage return
  resource:
    spec: {settingsFrom: tuning}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {application_name: "a\rb"}
  expect: {error: no control character}

- name: a name must be one that PostgreSQL can parse
  resource:
    spec: {settingsFrom: tuning}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data: {a.b.c: "1"}
  expect: {error: must be a name}

- name: settings that only resemble the refused ones pass
  resource:
    spec: {settingsFrom: tuning, replicas: 2}
  given:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: tuning}
      data:
        TimeZone: Europe/Oslo
        log_temp_files: "0"
        search_path: app, public
        shared_preload_libraries: pg_stat_statements
        shop.price_file: |
          prices.csv
        wal_level: logical
  expect:
    objects:
      - template: config
        contains:
          data:
            postgresql.conf: |
              wal_keep_size = 256MB
              TimeZone = 'Europe/Oslo'
              log_temp_files = '0'
              search_path = 'app, public'
              shared_preload_libraries = 'pg_stat_statements'
              shop.price_file = 'prices.csv'
              wal_level = 'logical'
