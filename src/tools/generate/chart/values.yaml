image:
  repository: REPOSITORY
  # The default is the one that this chart was generated for, in files/operator.yaml. It may end in a digest.
  tag: ""
  pullPolicy: ""
imagePullSecrets: []

# Another name for the Deployment, the roles and the Lease. Set `replicas` to 0 while you change it.
nameOverride: ""

# For each shard. One replica leads, and the others stand by.
replicas: 2

# How many Deployments divide the resources among them. Set `replicas` to 0 while you change it.
shards: 1

# The namespaces that the operator serves, with Roles in place of a ClusterRole. Empty means all.
watchNamespaces: []

# The operator's environment. A variable is text, or a map with `valueFrom`. One that is null is not set.
env: ENVIRONMENT

# More flags for `yopctl run`, such as --log-level=debug.
extraArgs: []

resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 512Mi

nodeSelector: {}
tolerations: []
affinity: {}
# The default spreads the replicas over the nodes, where it can.
topologySpreadConstraints: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}

crds:
  # The CRDs are upgraded with the chart. They stay when it is uninstalled, and so do all resources.
  enabled: true

rbac:
  # Whoever has `view`, `edit` or `admin` in a namespace gets it for the operator's kinds too.
  aggregateRoles: AGGREGATE_ROLES

monitoring:
  # A ServiceMonitor and alerts, which need the Prometheus operator's CRDs, and a dashboard for Grafana.
  enabled: false
  # The labels by which your Prometheus finds them.
  labels: {}
