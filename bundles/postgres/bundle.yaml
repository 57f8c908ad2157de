# yaml-language-server: $schema=../../schemas/bundle.json
description: PostgreSQL with one primary and streaming replicas. There is no automatic failover.
names: {shortNames: [pg]}

spec:
  replicas: integer | default=1 minimum=1 maximum=7 description="Servers in all. Pod 0 is the primary."
  version: string | default=17 pattern=^(1[4-9]|[2-9][0-9])$ maxLength=2 immutable=true description="The major version of PostgreSQL, 14 or later."
  storageSize: string | default=1Gi pattern=^[1-9][0-9]*(Mi|Gi|Ti)$ maxLength=10 immutable=true description="The volume of each server, such as 10Gi."
  storageClassName: string | maxLength=253 immutable=true
  platformUID: boolean | description="Set no user or group, for a platform that assigns them, such as OpenShift. Do not change it once there is data."
  resources:
    requests: map[string]quantity
    limits: map[string]quantity
  settingsFrom: string | description="A ConfigMap whose keys and values are PostgreSQL settings. A change to it restarts the servers."
  tls: boolean | description="Serve TLS, with a certificate that yop renews. Clients trust the ConfigMap NAME-ca. Switching it restarts the servers."
  passwordRotation: string | maxLength=63 description="Set or change this to give the user app a new password. Any text will do, such as the date."
  backup: Backup | description="Keep dumps on a volume that outlives the cluster, and take a last one before it is deleted."
  restore: Restore | description="Start from a dump. This is read only when the cluster is created."

types:
  Backup:
    schedule: string | description="When to take a dump, in cron's syntax. Without it there is only the last one."
    storageSize: quantity | required=true description="The size of the volume NAME-backups."
    keep: integer | minimum=1 description="How many scheduled dumps to keep, 7 by default."
  Restore:
    backup: string | maxLength=253 description="The PostgresBackup to start from."
    claimName: string | maxLength=253 description="In place of backup, the claim that holds the dump, such as OLD-backups."
    file: string | pattern=^[A-Za-z0-9._-]+$ maxLength=255 description="The dump's file name, by default the newest."

validations:
  - rule: has(self.restore) == has(oldSelf.restore) && (!has(self.restore) || self.restore == oldSelf.restore)
    message: restore can be set only when the cluster is created
  - rule: "!has(self.restore) || (has(self.restore.backup) ? !has(self.restore.claimName) && !has(self.restore.file) : has(self.restore.claimName))"
    message: restore names either a backup, or a claimName and perhaps a file

let:
  # Short enough for the names that Kubernetes derives from a CronJob's and a StatefulSet's.
  app: "{{ name | dns_name(max=44) }}"
  # A Service's name must start with a letter. The hash keeps the new name apart from those of other resources.
  service: "{{ app if app | regex_search('^[a-z]') else 'pg-' ~ app ~ '-' ~ (name | sha256)[:8] }}"
  platformUID: "{{ spec.platformUID | default(vars.platformUID | default(false) | bool) }}"
  labels: {app.kubernetes.io/name: postgres, app.kubernetes.io/instance: "{{ app }}"}
  servers: "{{ labels | combine({'app.kubernetes.io/component': 'server'}) }}"
  fromBackup: "{{ spec.restore.backup is defined }}"
  image: "{{ vars.image | default('docker.io/library/postgres') }}:{{ spec.version }}"

inputs:
  settings: {apiVersion: v1, kind: ConfigMap, name: "{{ spec.settingsFrom | default(omit) }}"}
  # The backup is needed only until this says that it has been restored. After that it may be deleted.
  restored: {apiVersion: v1, kind: ConfigMap, name: "{{ app ~ '-restored' if fromBackup else omit }}", optional: true}
  backup:
    apiVersion: data.example.com/v1
    kind: PostgresBackup
    plural: postgresbackups
    name: "{{ spec.restore.backup if fromBackup and not inputs.restored else omit }}"
    ready:
      - {path: $.status.complete, equals: true, message: its dump is not complete}

certificates:
  server:
    when: "{{ spec.tls | default(false) }}"
    dnsNames: "{{ render('_hosts.yaml') }}"

secrets:
  admin: {secretName: "{{ app }}-passwords", key: postgres}
  app: {secretName: "{{ app }}-passwords", rotateKey: "{{ spec.passwordRotation }}"}
  reader: {secretName: "{{ app }}-passwords"}
  replication: {secretName: "{{ app }}-passwords", key: replicator}

# Under foreground deletion, Kubernetes would delete owned children while the last backup still needs them.
childDefaults: {ownerReference: false}

children:
  statefulset: {after: [config, service, tls]}
  # It waits for nothing, since clients may already have the new password.
  rotate: {update: once, onceKey: "{{ secrets.app | sha256 }}"}
  # Its storage class may bind it only when the first backup runs.
  backups: {keep: true, ready: []}
  restore: {after: [statefulset], update: once, onceKey: at-creation}
  # If it is lost after its backup has gone, an administrator makes it again.
  restored: {after: [restore], adopt: true}
  # A dump of a cluster that is not restored yet could push a good one out.
  schedule: {after: [statefulset, restore, backups]}
  # Its owner reference is how a deletion with --cascade=orphan shows, if the operator was down for it.
  readers: {ownerReference: true}
  last-backup: {hook: delete, timeout: 1h}

conditions:
  StatefulSetReady: {child: statefulset}
  ServiceReady: {child: service}

status:
  phase:
    column: Phase
    value: >-
      {{ 'Ready' if ready
         else 'Deleting' if reason == 'Deleting'
         else 'Failed' if reason not in ['Progressing', 'WaitingForInput']
         else 'Restoring' if children.restore and not children.restore | dig('status', 'succeeded')
         else 'Progressing' }}
  readyReplicas: {child: statefulset, path: $.status.readyReplicas, default: 0, type: integer, column: Replicas}
  primary: {value: "{{ service }}-rw.{{ metadata.namespace }}.svc", description: The host for reads and writes.}
  secretName: {value: "{{ app }}-passwords", description: "The Secret with the password of the users app, reader, postgres and replicator."}
