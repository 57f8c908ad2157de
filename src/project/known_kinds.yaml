# When an object of a well-known kind is ready, and when it has failed. The first entry that fits an object decides.
#
# A healthy object must never hang. So a kind that may never get a status is left out, and an object that its owner has
# paused is ready. "Failed" means that a person must act: what a controller retries by itself is only not ready.
#
# Kubernetes' own kinds are in known_builtin_kinds.yaml.

# Gateway API: GatewayClassStatus, GatewayStatus, RouteParentStatus and PolicyStatus in apis/v1. Nothing here fails,
# because a rejection may be about another object, such as a Secret that does not exist yet.

- groups: [gateway.networking.k8s.io]
  kinds: [GatewayClass]
  holdsBack: false
  ready:
    - condition: Accepted
- groups: &gateway-api [gateway.networking.k8s.io, gateway.networking.x-k8s.io]
  kinds: [Gateway, ListenerSet, XListenerSet]
  holdsBack: false
  ready:
    # Early versions have neither of these conditions, and say Ready.
    - {condition: Accepted, default: "True"}
    - {condition: Programmed, default: "True"}
    - {condition: ResolvedRefs, default: "True"}
    - path: $.status.conditions[?(@.type=='Programmed' || @.type=='Ready') && @.status=='True']
      exists: true
      message: it has not been programmed yet
    - path: &bad-listener >-
        $.status.listeners[*].conditions[?(@.type=='Conflicted' && @.status=='True')
        || ((@.type=='Accepted' || @.type=='ResolvedRefs') && @.status=='False')].message
      exists: false
      message: {path: *bad-listener}
# A route without parents gets no status. An entry for a former parent may stay for good, so old ones are skipped.
- groups: [gateway.networking.k8s.io]
  kinds: [HTTPRoute, GRPCRoute, TLSRoute, TCPRoute, UDPRoute]
  when:
    - {path: "$.spec.parentRefs[0]", exists: true}
  holdsBack: false
  ready:
    - path: &bad-parent >-
        $.status.parents[*].conditions[?!(@.observedGeneration < $.metadata.generation)
        && (((@.type=='Accepted' || @.type=='ResolvedRefs') && @.status!='True')
        || (@.type=='PartiallyInvalid' && @.status=='True'))].message
      exists: false
      message: {path: *bad-parent}
    - path: $.status.parents[*].conditions[?@.type=='Accepted' && !(@.observedGeneration < $.metadata.generation)]
      exists: true
      message: no parent has accepted it yet
# A policy has no ancestors for as long as no route uses its target.
- groups: *gateway-api
  kinds: [BackendTLSPolicy, BackendLBPolicy, XBackendTrafficPolicy]
  when:
    - {path: "$.status.ancestors[0]", exists: true}
  holdsBack: false
  ready:
    - path: &bad-ancestor >-
        $.status.ancestors[*].conditions[?!(@.observedGeneration < $.metadata.generation)
        && (@.type=='Accepted' || @.type=='ResolvedRefs') && @.status!='True'].message
      exists: false
      message: {path: *bad-ancestor}
    - path: $.status.ancestors[*].conditions[?@.type=='Accepted' && !(@.observedGeneration < $.metadata.generation)]
      exists: true
      message: no ancestor has accepted it yet

# cert-manager: CertificateStatus and CertificateRequestStatus in certmanager/v1, and State in acme/v1.

# A failed issuance is retried, and a certificate stays usable while it is renewed.
- groups: [cert-manager.io]
  kinds: [Certificate, Issuer, ClusterIssuer]
  ready: &ready
    - condition: Ready
- groups: [cert-manager.io]
  kinds: [CertificateRequest]
  ready: *ready
  failed:
    - condition: Denied
    - condition: InvalidRequest
    - path: $.status.conditions[?@.type=='Ready'].reason
      equals: Failed
      message: {path: "$.status.conditions[?@.type=='Ready'].message"}
- groups: [acme.cert-manager.io]
  kinds: [Order, Challenge]
  ready:
    - {path: $.status.state, exists: true, message: &unseen its controller has not seen it yet}
    # The state "ready" only means ready to be finalized.
    - {path: $.status.state, equals: valid, message: &state-and-reason {path: "$.status['state','reason']"}}
  failed:
    - {path: $.status.state, in: [invalid, expired, errored], message: *state-and-reason}

# trust-manager: the conditions of Bundle in pkg/apis/trust.

- groups: [trust.cert-manager.io]
  kinds: [Bundle]
  ready:
    - condition: Synced

# External Secrets: ClusterExternalSecretStatus in externalsecrets/v1, and the conditions that the stores are given.

- groups: [external-secrets.io]
  kinds: [ExternalSecret, PushSecret, SecretStore, ClusterSecretStore]
  ready: *ready
- groups: [external-secrets.io]
  kinds: [ClusterExternalSecret, ClusterPushSecret]
  ready:
    # Older versions leave Ready true when a namespace fails later.
    - {path: "$.status.failedNamespaces[0]", exists: false, message: {path: "$.status.failedNamespaces[0].*"}}
    - condition: Ready

# Prometheus Operator: ConditionType in monitoring/v1.

- groups: [monitoring.coreos.com]
  kinds: &prometheus-workloads [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]
  when:
    - {path: $.spec.paused, equals: true}
  ready: []
# Availability is worked out from StatefulSets, and an agent in DaemonSet mode has none.
- groups: [monitoring.coreos.com]
  kinds: *prometheus-workloads
  when:
    - {path: $.spec.mode, default: StatefulSet, notEquals: DaemonSet}
  ready:
    - condition: Reconciled
    - condition: Available

# CloudNativePG: the status types and phases in api/v1, and the condition in pkg/reconciler/hibernation.

- groups: &cnpg [postgresql.cnpg.io]
  kinds: [Cluster]
  when:
    - {path: "$.metadata.annotations['cnpg.io/reconciliationLoop']", equals: disabled}
  ready: []
- groups: *cnpg
  kinds: [Cluster]
  when:
    - {path: "$.metadata.annotations['cnpg.io/hibernation']", equals: "on"}
  ready:
    - condition: cnpg.io/hibernation
# The annotation is a JSON list of instances that the owner has stopped.
- groups: *cnpg
  kinds: [Cluster]
  when:
    - {path: "$.metadata.annotations['cnpg.io/fencedInstances']", matches: '"'}
  ready: []
- groups: *cnpg
  kinds: [Cluster]
  ready:
    - {path: $.status.phase, exists: true, message: *unseen}
    # An upgrade is delayed by the operator's own settings, while the cluster serves as usual.
    - path: $.status.phase
      in: [Cluster in healthy state, Cluster upgrade delayed]
      message: &phase-and-reason {path: "$.status['phase','phaseReason']"}
    # The phase may lag behind a change in the number of instances.
    - path: $.status.readyInstances
      default: 0
      atLeast: {path: $.spec.instances}
      message: some of its instances are not ready
  failed:
    # The wording of the first phase differs between versions.
    - {path: $.status.phase, matches: "unrecoverable|^Invalid cluster definition$", message: *phase-and-reason}
- groups: *cnpg
  kinds: [Backup]
  ready:
    - {path: $.status.phase, exists: true, message: *unseen}
    - {path: $.status.phase, equals: completed, message: &phase-and-error {path: "$.status['phase','error']"}}
  failed:
    - {path: $.status.phase, in: [failed, invalid backup definition], message: *phase-and-error}
# Only recent versions give a pooler a phase.
- groups: *cnpg
  kinds: [Pooler]
  when:
    - {path: $.status.phase, exists: true}
  ready:
    - {path: $.status.phase, in: [active, paused], message: *phase-and-reason}
  failed:
    - {path: $.status.phase, equals: failed, message: *phase-and-reason}
# A replica cluster is read-only, so these are not applied until it is promoted, which may be never.
- groups: *cnpg
  kinds: &cnpg-sql [Database, DatabaseRole, Publication, Subscription]
  when:
    - {path: $.status.message, matches: waiting for the cluster to become primary}
  ready: []
- groups: *cnpg
  kinds: *cnpg-sql
  ready:
    - {path: "$.status['applied','message']", exists: true, message: *unseen}
    - {path: $.status.applied, equals: true, message: {path: $.status.message}}

# Strimzi: StatusUtils and KafkaRebalanceState. A KafkaNodePool reports through its Kafka, and is left out.

- groups: &strimzi [kafka.strimzi.io]
  when:
    - {path: "$.metadata.annotations['strimzi.io/pause-reconciliation']", equals: "true"}
  ready: []
# The node pools that it lacks may come after it.
- groups: *strimzi
  kinds: [Kafka]
  when:
    - {path: "$.status.conditions[?@.type=='NotReady'].message", matches: "[Nn]o KafkaNodePools found"}
  holdsBack: false
  ready: &strimzi-ready
    - {condition: NotReady, equals: "False", default: "False"}
    - {condition: Ready, default: "True"}
    # An unmanaged topic or a stopped connector may say so in place of Ready.
    - path: $.status.conditions[?(@.type=='Ready' || @.type=='Unmanaged' || @.type=='Stopped') && @.status=='True']
      exists: true
      message: its operator has not finished with it yet
# Nothing restarts a failed connector or task without autoRestart, which is on once it is given.
- groups: *strimzi
  kinds: [KafkaConnector]
  when:
    - {path: $.spec.autoRestart, exists: false}
  ready: *strimzi-ready
  failed:
    - path: $.status.connectorStatus.connector.state
      equals: FAILED
      message: the connector has failed; see status.connectorStatus
    - path: $.status.connectorStatus.tasks[?@.state=='FAILED']
      exists: true
      message: a task has failed; see status.connectorStatus
- groups: *strimzi
  kinds: [Kafka, KafkaBridge, KafkaConnect, KafkaConnector, KafkaMirrorMaker, KafkaMirrorMaker2, KafkaTopic, KafkaUser]
  ready: *strimzi-ready
# A template for automatic rebalancing is never run.
- groups: *strimzi
  kinds: [KafkaRebalance]
  when:
    - {path: "$.metadata.annotations['strimzi.io/rebalance-template']", default: "false", notEquals: "true"}
  ready:
    - {path: "$.status.conditions[0]", exists: true, message: *unseen}
    # The type of the condition is the state. A proposal need never be approved.
    - path: $.status.conditions[?@.type=='Ready' || @.type=='ProposalReady' || @.type=='Stopped']
      exists: true
      message: {path: "$.status.conditions[?@.type!='Warning'].type"}
  failed:
    # It stays in this state until it is edited or refreshed.
    - condition: NotReady

# Flux: the conditions in fluxcd/pkg/apis/meta, and source-controller's page on HelmRepository. Alert and Provider have
# no status since v1beta3, and are left out.

- groups: &flux ["*.toolkit.fluxcd.io"]
  when:
    - {path: $.spec.suspend, equals: true}
  ready: []
# This type only holds data, and has no status.
- groups: [source.toolkit.fluxcd.io]
  kinds: [HelmRepository]
  when:
    - {path: $.spec.type, equals: oci}
  ready: []
# Reconciling is not read: it is also true during each periodic run.
- groups: *flux
  kinds:
    - Bucket
    - GitRepository
    - HelmChart
    - HelmRelease
    - HelmRepository
    - ImagePolicy
    - ImageRepository
    - ImageUpdateAutomation
    - Kustomization
    - OCIRepository
    - Receiver
  ready: *ready
  failed:
    - condition: Stalled

# Argo CD: ApplicationConditionType and ApplicationSetConditionType in application/v1alpha1.

- groups: &argo [argoproj.io]
  kinds: [Application]
  when:
    - {path: "$.metadata.annotations['argocd.argoproj.io/skip-reconcile']", equals: "true"}
  ready: []
- groups: *argo
  kinds: [Application]
  when:
    - {path: $.spec.syncPolicy.automated, exists: true}
    - {path: $.spec.syncPolicy.automated.enabled, default: true, equals: true}
  ready:
    # These conditions have no status: one holds if it is there.
    - &no-application-error
      path: &application-error "$.status.conditions[?match(@.type, '.*Error')].message"
      exists: false
      message: {path: *application-error}
    - &has-health {path: $.status.health.status, exists: true, message: *unseen}
    - &not-syncing
      path: $.status.operationState.phase
      default: Succeeded
      notEquals: Running
      message: {path: "$.status.operationState['phase','message']"}
    - path: $.status.health.status
      in: [Healthy, Suspended]
      message: &health {path: "$.status.health['status','message']"}
    # Either `sync` or `operationState` will do: without pruning or self-healing, it may stay OutOfSync for good.
    - {path: "$.status[?@.status=='Synced' || @.phase=='Succeeded']", exists: true, message: it has not synced yet}
  failed:
    # An automatic sync that has used up its retries is not tried again for the same revision.
    - path: &sync-error "$.status.conditions[?@.type=='SyncError'].message"
      exists: true
      message: {path: *sync-error}
# Its owner syncs it by hand, so objects may be missing for any length of time.
- groups: *argo
  kinds: [Application]
  ready:
    - *no-application-error
    - *has-health
    - *not-syncing
    - {path: $.status.health.status, in: [Healthy, Suspended, Missing], message: *health}
- groups: *argo
  kinds: [ApplicationSet]
  ready:
    - {condition: ErrorOccurred, equals: "False", default: "False"}
    - condition: ResourcesUpToDate

# Argo Rollouts: RolloutPhase, ExperimentStatus and AnalysisPhase in rollouts/v1alpha1.

- groups: *argo
  kinds: [Rollout]
  when:
    - {path: $.spec.paused, equals: true}
    - {path: $.status.phase, default: Paused, notEquals: Degraded}
  ready: []
# The spec is called invalid while a Service or the like that it names is missing, and that may come after it.
- groups: *argo
  kinds: [Rollout]
  when:
    - {path: "$.status.conditions[?@.type=='InvalidSpec'].message", matches: not found}
  holdsBack: false
  ready:
    - {condition: InvalidSpec, equals: "False"}
# Versions before 1.0 write no phase.
- groups: *argo
  kinds: [Rollout]
  when:
    - {path: $.status.phase, exists: false}
  ready:
    - condition: Available
  failed:
    - condition: InvalidSpec
    - {condition: Progressing, equals: "False"}
# A pause between steps is part of an update that has not finished.
- groups: *argo
  kinds: [Rollout]
  ready:
    - {path: $.status.phase, equals: Healthy, message: &phase-and-message {path: "$.status['phase','message']"}}
  failed:
    # It was aborted, is past its progress deadline, or has an invalid spec.
    - {path: $.status.phase, equals: Degraded, message: *phase-and-message}
# An experiment without a duration runs until it is stopped.
- groups: *argo
  kinds: [Experiment]
  when:
    - {path: $.spec.duration, exists: false}
  ready: &running
    - &has-phase {path: $.status.phase, exists: true, message: *unseen}
    - {path: $.status.phase, in: [Running, Successful], message: *phase-and-message}
  failed: &analysis-failed
    - {path: $.status.phase, in: [Failed, Error, Inconclusive], message: *phase-and-message}
# So does an analysis with a metric that has an interval and no count.
- groups: *argo
  kinds: [AnalysisRun]
  when:
    - {path: "$.spec.metrics[?@.interval && !@.count]", exists: true}
  ready: *running
  failed: *analysis-failed
- groups: *argo
  kinds: [AnalysisRun, Experiment]
  ready:
    - *has-phase
    - {path: $.status.phase, equals: Successful, message: *phase-and-message}
  failed: *analysis-failed

# Argo Workflows: WorkflowPhase in workflow/v1alpha1. A CronWorkflow has no status until it runs, and is left out.

- groups: *argo
  kinds: [Workflow]
  when:
    - {path: $.spec.suspend, equals: true}
  ready: []
  failed: &workflow-failed
    - {path: $.status.phase, in: [Failed, Error], message: *phase-and-message}
- groups: *argo
  kinds: [Workflow]
  ready:
    - *has-phase
    - {path: $.status.phase, equals: Succeeded, message: *phase-and-message}
  failed: *workflow-failed

# Argo Events: EventBusStatus in eventbus/v1alpha1, and the conditions that ValidateSensor sets.

- groups: *argo
  kinds: [EventBus, EventSource, Sensor]
  ready:
    # Each kind has conditions of its own for a valid spec, and they tell more than Deployed does.
    - path: $.status.conditions[?@.status=='False']
      exists: false
      message: {path: "$.status.conditions[?@.status=='False'].message"}
    - condition: Deployed

# Crossplane: conditions.go in crossplane-runtime's common/v1, and in pkg/v1, apiextensions/v1 and ops/v1alpha1.

- groups: &crossplane ["*.crossplane.io", "*.upbound.io"]
  when:
    - path: $.status.conditions[?@.reason=='ReconcilePaused' || @.reason=='SchedulePaused' || @.reason=='WatchPaused']
      exists: true
  ready: []
# Its owner activates revisions by hand, and has not done so.
- groups: [pkg.crossplane.io]
  kinds: &packages [Provider, Configuration, Function]
  when:
    - {path: $.spec.revisionActivationPolicy, equals: Manual}
    - {path: "$.status.conditions[?@.type=='Installed'].reason", equals: InactivePackageRevision}
  ready: []
- groups: [pkg.crossplane.io]
  kinds: *packages
  ready:
    - condition: Installed
    - condition: Healthy
# Only a definition with a claim is offered.
- groups: [apiextensions.crossplane.io]
  kinds: [CompositeResourceDefinition]
  when:
    - {path: $.spec.claimNames, exists: true}
  ready:
    - condition: Established
    - condition: Offered
- groups: [apiextensions.crossplane.io]
  kinds: [CompositeResourceDefinition]
  ready:
    - condition: Established
- groups: [apiextensions.crossplane.io, protection.crossplane.io]
  kinds: [Usage, ClusterUsage]
  holdsBack: false
  ready: *ready
- groups: [ops.crossplane.io]
  kinds: [Operation]
  ready:
    - {condition: Synced, default: "True"}
    - condition: Succeeded
  failed:
    # It is Unknown while the operation runs.
    - {condition: Succeeded, equals: "False"}
- groups: [ops.crossplane.io]
  kinds: [CronOperation]
  ready:
    - condition: Scheduling
  failed:
    - path: $.status.conditions[?@.type=='Scheduling'].reason
      equals: ScheduleInvalid
      message: {path: "$.status.conditions[?@.type=='Scheduling'].message"}
# The kind that it watches may be defined later.
- groups: [ops.crossplane.io]
  kinds: [WatchOperation]
  holdsBack: false
  ready:
    - condition: Watching
# Managed resources have forProvider, and a ProviderConfig does not.
- groups: *crossplane
  when:
    - {path: $.spec.forProvider, exists: true}
  ready:
    - condition: Synced
    - condition: Ready
  failed:
    # The provider stops until a person has looked for a leaked resource and removed an annotation.
    - path: &synced-message "$.status.conditions[?@.type=='Synced'].message"
      matches: cannot determine creation result
      message: {path: *synced-message}

# AWS Controllers for Kubernetes: ConditionType in the runtime's core/v1alpha1. FieldExport reports no success, and is
# left out with the rest of the bare group services.k8s.aws.

- groups: ["*.services.k8s.aws"]
  ready:
    # These two name the cause, which ResourceSynced often does not.
    - {condition: ACK.Recoverable, equals: "False", default: "False"}
    - {condition: ACK.ReferencesResolved, default: "True"}
    - condition: ACK.ResourceSynced
  failed:
    - condition: ACK.Terminal

# Config Connector: the reasons in pkg/k8s/constants.go, and ConfigConnectorContextStatus.

- groups: [core.cnrm.cloud.google.com]
  kinds: [ConfigConnector, ConfigConnectorContext]
  ready:
    - {path: "$.status.errors[0]", exists: false, message: {path: "$.status.errors[*]"}}
    - {path: $.status.healthy, equals: true, message: its operator has not called it healthy yet}
# The operator's other kinds are settings, and have no Ready condition.
- groups: [core.cnrm.cloud.google.com, customize.core.cnrm.cloud.google.com]
  ready:
    - {path: $.status.healthy, default: true, equals: true, message: {path: "$.status.errors[*]"}}
# Even UpdateFailed is retried.
- groups: ["*.cnrm.cloud.google.com"]
  ready: *ready

# Knative: the lifecycles of Revision and Configuration in serving/v1, and of Trigger in eventing/v1.

# Active is not read: it is false while a revision is scaled to zero.
- groups: [serving.knative.dev]
  kinds: [Service, Configuration, Revision]
  ready:
    # A Service's Ready may speak only of its route, when the cause is in its revision.
    - {condition: ConfigurationsReady, default: "True"}
    - condition: Ready
  failed:
    # The revision is past its progress deadline, and has been given up. Only the message reaches a Service.
    - path: $.status.conditions[?search(@.message, 'Initial scale was never achieved')].message
      exists: true
      message: its revision is past its progress deadline, and never reached its initial scale
# A dead letter sink may come later, so an object that has one is left to the next entry.
- groups: [eventing.knative.dev, messaging.knative.dev, sinks.knative.dev]
  kinds: [Broker, Channel, InMemoryChannel, KafkaChannel, IntegrationSink, JobSink, KafkaSink]
  when:
    - {path: $.spec.delivery.deadLetterSink, exists: false}
  ready: *ready
# Each of these sends to something that may come later.
- groups: [serving.knative.dev, eventing.knative.dev, messaging.knative.dev, flows.knative.dev]
  kinds:
    - Broker
    - Channel
    - DomainMapping
    - EventTransform
    - InMemoryChannel
    - KafkaChannel
    - Parallel
    - Route
    - Sequence
    - Subscription
    - Trigger
  holdsBack: false
  ready: *ready
- groups: [sources.knative.dev]
  holdsBack: false
  ready: *ready

# KEDA: ConditionType in keda/v1alpha1.

- groups: [keda.sh]
  kinds: [ScaledObject, ScaledJob]
  when:
    - condition: Paused
  ready: []
# Active is not read: it is false while there is no work.
- groups: [keda.sh]
  kinds: [ScaledObject, ScaledJob]
  holdsBack: false
  ready: *ready

# Volume snapshots: VolumeSnapshotStatus in external-snapshotter's volumesnapshot/v1. Every error is retried.

- groups: &snapshots [snapshot.storage.k8s.io, groupsnapshot.storage.k8s.io]
  kinds: [VolumeSnapshot, VolumeGroupSnapshot]
  ready: &ready-to-use
    # This reads the error only while the snapshot is not ready, as an old one may be left over.
    - path: &snapshot-error "$[?@.readyToUse!=true].error.message"
      exists: false
      message: {path: *snapshot-error}
    - {path: $.status.readyToUse, equals: true, message: the snapshot is not ready to use yet}
# The snapshot that binds to it may come later.
- groups: *snapshots
  kinds: [VolumeSnapshotContent, VolumeGroupSnapshotContent]
  holdsBack: false
  ready: *ready-to-use
