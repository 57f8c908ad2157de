# The cluster to dump, with the status that previews need of it.
apiVersion: data.example.com/v1
kind: PostgresCluster
metadata: {name: main}
spec: {version: "16", storageClassName: fast}
status:
  primary: main-rw.default.svc
  conditions: [{type: Ready, status: "True"}]
