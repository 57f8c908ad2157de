# yaml-language-server: $schema=../../schemas/bundle.json
description: One dump of a PostgresCluster. It is taken once, and its file outlives this resource and the cluster.
names: {shortNames: [pgbackup]}
import: [../postgres]

spec:
  cluster: string | required=true maxLength=253 immutable=true description="The PostgresCluster to dump, in this namespace."
  storageSize: quantity | default=10Gi description="The size of the claim CLUSTER-dumps, if this backup is the one that makes it."

inputs:
  source:
    apiVersion: data.example.com/v1
    kind: PostgresCluster
    plural: postgresclusters
    name: "{{ spec.cluster }}"
    ready:
      - condition: Ready

# The imported helpers read these.
let:
  app: "{{ spec.cluster | dns_name(max=44) }}"
  service: "{{ inputs.source.status.primary.split('.')[0].removesuffix('-rw') }}"
  platformUID: "{{ inputs.source.spec.platformUID | default(vars.platformUID | default(false) | bool) }}"
  labels: {app.kubernetes.io/name: postgres-backup, app.kubernetes.io/instance: "{{ app }}"}
  image: "{{ vars.image | default('docker.io/library/postgres') }}:{{ inputs.source.spec.version }}"

children:
  # All backups of a cluster share it. Its storage class may bind it only when the first one runs.
  claim: {shared: true, ready: []}
  dump: {after: [claim], update: once, onceKey: the-only-one, result: json}

status:
  complete: {value: "{{ ready }}", type: boolean, metric: true}
  claimName: {value: "{{ app }}-dumps", description: The claim that holds the file.}
  file: {value: "{{ results.dump.file }}", column: File}
  bytes: {value: "{{ results.dump.bytes }}", type: integer, column: Bytes, metric: true}

finished:
  - {path: $.status.complete, equals: true}
