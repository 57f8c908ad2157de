# Objects of the known kinds, each with the verdict that it must get. `says` is a part of the message.

# Kubernetes
- {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, verdict: ready}
- &hpa {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, verdict: waiting}
- {<<: *hpa, verdict: ready, status: {conditions: [&able {type: AbleToScale, status: "True"}]}}
- {<<: *hpa, says: no target, status: {conditions: [{type: AbleToScale, status: "False", message: no target}]}}
- {<<: *hpa, verdict: ready, status: {conditions: [*able,
   &inactive {type: ScalingActive, status: "False", reason: FailedGetResourceMetric, message: cannot count}]}}
- {<<: *hpa, verdict: ready, status: {conditions: [*able, {<<: *inactive, reason: ScalingDisabled}]}}
- {<<: *hpa, says: cannot count, status: {conditions: [*able, {<<: *inactive, reason: InvalidSelector}]}}
- &pdb {apiVersion: policy/v1, kind: PodDisruptionBudget, verdict: waiting}
- {<<: *pdb, verdict: ready, status: {observedGeneration: 1,
   conditions: [&disallowed {type: DisruptionAllowed, status: "False", reason: InsufficientPods}]}}
- {<<: *pdb, says: no scale,
   status: {observedGeneration: 1, conditions: [{<<: *disallowed, reason: SyncFailed, message: no scale}]}}
- &api {apiVersion: apiregistration.k8s.io/v1, kind: APIService, verdict: waiting}
- {<<: *api, verdict: ready, status: {conditions: [&available {type: Available, status: "True"}]}}
- {<<: *api, says: no endpoints, status: {conditions: [{type: Available, status: "False", message: no endpoints}]}}
- &csr {apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, verdict: waiting}
- {<<: *csr, says: not issued, status: {conditions: [&approved {type: Approved, status: "True"}]}}
- {<<: *csr, verdict: ready, status: {conditions: [*approved], certificate: YQ==}}
- {<<: *csr, verdict: failed, says: refused,
   status: &denied {conditions: [{type: Denied, status: "True", message: refused}]}}
- {<<: *csr, verdict: failed, says: broke,
   status: &failed {conditions: [{type: Failed, status: "True", message: broke}]}}
- &pcr {apiVersion: certificates.k8s.io/v1beta1, kind: PodCertificateRequest, verdict: waiting}
- {<<: *pcr, verdict: ready, status: {conditions: [{type: Issued, status: "True"}]}}
- {<<: *pcr, verdict: failed, status: *denied}
- {<<: *pcr, verdict: failed, status: *failed}
- &pv {apiVersion: v1, kind: PersistentVolume, verdict: waiting, status: {phase: Pending}}
- {<<: *pv, verdict: ready, status: {phase: Available}}
- {<<: *pv, verdict: ready, status: {phase: Released}}
- {<<: *pv, verdict: failed, says: broke, status: &phase-failed {phase: Failed, message: broke}}
- {apiVersion: v1, kind: Node, verdict: ready, status: &ready {conditions: [&is-ready {type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, verdict: waiting, says: not yet,
   status: &unready {conditions: [&is-unready {type: Ready, status: "False", message: not yet}]}}
- &flow {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, verdict: waiting}
- {<<: *flow, verdict: ready, status: {conditions: [{type: Dangling, status: "False"}]}}
- {<<: *flow, says: no level, status: {conditions: [{type: Dangling, status: "True", message: no level}]}}
- &cidr {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, verdict: waiting}
- {<<: *cidr, verdict: ready, status: *ready}
- &attachment {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, verdict: waiting}
- {<<: *attachment, verdict: ready, status: {attached: true}}
- {<<: *attachment, says: in use, status: {attached: false, attachError: {message: in use}}}
- &migration {apiVersion: storagemigration.k8s.io/v1beta1, kind: StorageVersionMigration, verdict: waiting}
- {<<: *migration, verdict: ready, status: &succeeded {conditions: [{type: Succeeded, status: "True"}]}}
- {<<: *migration, verdict: failed, status: *failed}
- &pool {apiVersion: resource.k8s.io/v1alpha3, kind: ResourcePoolStatusRequest, verdict: waiting}
- {<<: *pool, verdict: ready, status: {conditions: [{type: Complete, status: "True"}]}}
- {<<: *pool, verdict: failed, status: *failed}
- &eviction {apiVersion: lifecycle.k8s.io/v1alpha1, kind: EvictionRequest, verdict: waiting}
- {<<: *eviction, verdict: ready, status: {conditions: [{type: TargetEvicted, status: "True"}]}}
- {<<: *eviction, verdict: failed, status: *failed}

# Gateway API
- &class {apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, verdict: waiting}
- {<<: *class, verdict: ready, status: &accepted {conditions: [&is-accepted {type: Accepted, status: "True"}]}}
- &gateway {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, verdict: waiting}
- {<<: *gateway, verdict: ready, status: &programmed {conditions: [*is-accepted, {type: Programmed, status: "True"}]}}
- {<<: *gateway, verdict: ready, status: *ready}
- {<<: *gateway, verdict: ready,
   status: {<<: *programmed, listeners: [{conditions: [{type: Conflicted, status: "False", message: none}]}]}}
- {<<: *gateway, says: no address,
   status: {conditions: [*is-accepted, {type: Programmed, status: "False", message: no address}]}}
- {<<: *gateway, says: no such object, status: {<<: *programmed, listeners: [*accepted,
   &unresolved {conditions: [*is-accepted, {type: ResolvedRefs, status: "False", message: no such object}]}]}}
- {<<: *gateway, says: same port,
   status: {<<: *programmed, listeners: [{conditions: [{type: Conflicted, status: "True", message: same port}]}]}}
- &route {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, verdict: waiting,
   metadata: {generation: 2}, spec: {parentRefs: [{name: a}]}}
- {<<: *route, verdict: ready, status: {parents: [*accepted]}}
- {<<: *route, says: no such object, status: {parents: [*unresolved]}}
- {<<: *route, says: not allowed, status: {parents: [*accepted,
   {conditions: [&rejected {type: Accepted, status: "False", message: not allowed, observedGeneration: 2}]}]}}
- {<<: *route, verdict: ready, status: {parents: [{conditions: [{<<: *rejected, observedGeneration: 1}]},
   {conditions: [{<<: *is-accepted, observedGeneration: 2}]}]}}
- {<<: *route, says: no parent, status: {parents: [{conditions: [{<<: *is-accepted, observedGeneration: 1}]}]}}
- {<<: *route, says: Dropped Rule,
   status: {parents: [{conditions: [*is-accepted, {type: PartiallyInvalid, status: "True", message: Dropped Rule}]}]}}
- &policy {apiVersion: gateway.networking.k8s.io/v1, kind: BackendTLSPolicy, verdict: ready,
   status: {ancestors: [*accepted]}}
- {<<: *policy, verdict: waiting, says: no such object, status: {ancestors: [*unresolved]}}

# cert-manager and trust-manager
- &certificate {apiVersion: cert-manager.io/v1, kind: Certificate, verdict: waiting}
- {<<: *certificate, verdict: ready, status: {conditions: [*is-ready, {type: Issuing, status: "True"}]}}
- {<<: *certificate, kind: ClusterIssuer, says: not yet, status: *unready}
- &request {apiVersion: cert-manager.io/v1, kind: CertificateRequest, verdict: waiting}
- {<<: *request, verdict: ready, status: *ready}
- {<<: *request, status: {conditions: [{<<: *is-unready, reason: Pending}]}}
- {<<: *request, verdict: failed, status: *denied}
- {<<: *request, verdict: failed, status: {conditions: [{type: InvalidRequest, status: "True"}]}}
- {<<: *request, verdict: failed, says: bad, status: {conditions: [{<<: *is-unready, reason: Failed, message: bad}]}}
- &order {apiVersion: acme.cert-manager.io/v1, kind: Order, verdict: waiting}
- {<<: *order, status: {state: ready}}
- {<<: *order, verdict: ready, status: {state: valid}}
- {<<: *order, verdict: failed, says: rate limit, status: {state: errored, reason: rate limit}}
- &bundle {apiVersion: trust.cert-manager.io/v1alpha1, kind: Bundle, verdict: waiting}
- {<<: *bundle, verdict: ready, status: {conditions: [&synced {type: Synced, status: "True"}]}}

# External Secrets
- &secret {apiVersion: external-secrets.io/v1, kind: ExternalSecret, verdict: waiting}
- {<<: *secret, verdict: ready, status: *ready}
- {<<: *secret, kind: SecretStore, says: not yet, status: *unready}
- {<<: *secret, kind: ClusterExternalSecret, verdict: ready, status: *ready}
- {<<: *secret, kind: ClusterExternalSecret, says: taken,
   status: {<<: *ready, failedNamespaces: [{namespace: a, reason: taken}]}}

# Prometheus Operator
- &prometheus {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, verdict: waiting}
- {<<: *prometheus, verdict: ready, spec: {paused: true}}
- {<<: *prometheus, verdict: ready, status: {conditions: [*available, &reconciled {type: Reconciled, status: "True"}]}}
- {<<: *prometheus, kind: Alertmanager, says: one pod,
   status: {conditions: [*reconciled, {type: Available, status: Degraded, message: one pod}]}}

# CloudNativePG
- &postgres {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, verdict: waiting, spec: {instances: 2}}
- {<<: *postgres, verdict: ready, status: {phase: Cluster in healthy state, readyInstances: 2}}
- {<<: *postgres, says: instances, status: {phase: Cluster in healthy state, readyInstances: 1}}
- {<<: *postgres, says: Setting up primary, status: {phase: Setting up primary}}
- {<<: *postgres, verdict: failed, status: {phase: Cluster is unrecoverable and needs manual intervention}}
- {<<: *postgres, verdict: failed, says: bad size, status: {phase: Invalid cluster definition, phaseReason: bad size}}
- {<<: *postgres, verdict: ready, metadata: {annotations: {cnpg.io/reconciliationLoop: disabled}}}
- {<<: *postgres, verdict: ready, metadata: {annotations: {cnpg.io/fencedInstances: '["*"]'}}}
- {<<: *postgres, metadata: {annotations: {cnpg.io/fencedInstances: "[]"}}}
- &hibernating {<<: *postgres, metadata: {annotations: {cnpg.io/hibernation: "on"}}}
- {<<: *hibernating, verdict: ready, status: {conditions: [*is-unready, {type: cnpg.io/hibernation, status: "True"}]}}
- &backup {apiVersion: postgresql.cnpg.io/v1, kind: Backup, verdict: waiting}
- {<<: *backup, says: running, status: {phase: running}}
- {<<: *backup, verdict: ready, status: {phase: completed}}
- {<<: *backup, verdict: failed, says: no bucket, status: {phase: failed, error: no bucket}}
- &pooler {apiVersion: postgresql.cnpg.io/v1, kind: Pooler, verdict: waiting, status: {phase: inactive}}
- {<<: *pooler, verdict: ready, status: {phase: paused}}
- {<<: *pooler, verdict: failed, says: no image, status: {phase: failed, phaseReason: no image}}
- &database {apiVersion: postgresql.cnpg.io/v1, kind: Database, verdict: waiting}
- {<<: *database, verdict: ready, status: {applied: true}}
- {<<: *database, says: no role, status: {applied: false, message: no role}}
- {<<: *database, verdict: ready, status: {message: waiting for the cluster to become primary}}

# Strimzi
- &kafka {apiVersion: kafka.strimzi.io/v1beta2, kind: Kafka, verdict: waiting}
- {<<: *kafka, verdict: ready, status: {conditions: [{type: Warning, status: "True"}, *is-ready]}}
- {<<: *kafka, verdict: ready, metadata: {annotations: {strimzi.io/pause-reconciliation: "true"}}}
- {<<: *kafka, says: timed out, status: &timed-out {conditions: [{type: NotReady, status: "True", message: timed out}]}}
- {<<: *kafka, says: KafkaNodePools,
   status: {conditions: [{type: NotReady, status: "True", message: No KafkaNodePools found for Kafka cluster a}]}}
- {<<: *kafka, kind: KafkaTopic, says: not yet, status: *unready}
- {<<: *kafka, kind: KafkaTopic, verdict: ready, status: {conditions: [{type: Unmanaged, status: "True"}]}}
- &connector {apiVersion: kafka.strimzi.io/v1beta2, kind: KafkaConnector, verdict: waiting}
- {<<: *connector, verdict: ready, status: {<<: *ready, connectorStatus: {connector: {state: PAUSED}}}}
- {<<: *connector, verdict: failed, says: connector, status: {connectorStatus: {connector: {state: FAILED}}}}
- {<<: *connector, verdict: failed, says: task,
   status: &task-failed {<<: *timed-out, connectorStatus: {tasks: [{state: RUNNING}, {state: FAILED}]}}}
- {<<: *connector, spec: {autoRestart: {enabled: true}}, status: *task-failed}
- &rebalance {apiVersion: kafka.strimzi.io/v1beta2, kind: KafkaRebalance, verdict: waiting}
- {<<: *rebalance, says: Rebalancing, status: {conditions: [{type: Rebalancing, status: "True"}]}}
- {<<: *rebalance, verdict: ready, status: {conditions: [{type: ProposalReady, status: "True"}]}}
- {<<: *rebalance, verdict: failed, says: timed out, status: *timed-out}

# Flux
- &release {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, verdict: waiting}
- {<<: *release, verdict: ready, status: *ready}
- {<<: *release, verdict: ready, spec: {suspend: true}, status: *unready}
- {<<: *release, says: not yet, status: *unready}
- {<<: *release, verdict: failed, says: no retries,
   status: {conditions: [*is-unready, {type: Stalled, status: "True", message: no retries}]}}
- &repository {apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, verdict: waiting}
- {<<: *repository, verdict: ready, spec: {type: oci}}

# Argo CD
- &manual {apiVersion: argoproj.io/v1alpha1, kind: Application, verdict: waiting}
- {<<: *manual, verdict: ready, metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "true"}}}
- {<<: *manual, verdict: ready, status: &missing {health: {status: Missing}, sync: {status: OutOfSync}}}
- {<<: *manual, verdict: ready, spec: {syncPolicy: {automated: {enabled: false}}}, status: *missing}
- {<<: *manual, says: Degraded, status: {health: {status: Degraded}}}
- &automatic {<<: *manual, spec: {syncPolicy: {automated: {}}}}
- {<<: *automatic, says: Missing, status: *missing}
- {<<: *automatic, verdict: ready, status: &healthy {health: {status: Healthy}, sync: {status: Synced}}}
- {<<: *automatic, says: not synced, status: &drifted {health: {status: Healthy}, sync: {status: OutOfSync}}}
- {<<: *automatic, verdict: ready, status: {<<: *drifted, operationState: {phase: Succeeded}}}
- {<<: *automatic, says: a hook, status: {<<: *healthy, operationState: {phase: Running, message: a hook}}}
- {<<: *automatic, verdict: ready, status: {<<: *healthy, conditions: [{type: OrphanedResourceWarning, message: one}]}}
- {<<: *automatic, says: no repo, status: {<<: *healthy, conditions: [{type: ComparisonError, message: no repo}]}}
- {<<: *automatic, verdict: failed, says: gave up, status: {conditions: [{type: SyncError, message: gave up}]}}
- &set {apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, verdict: waiting}
- {<<: *set, verdict: ready,
   status: {conditions: [{type: ErrorOccurred, status: "False"}, {type: ResourcesUpToDate, status: "True"}]}}
- {<<: *set, says: no repo, status: {conditions: [{type: ErrorOccurred, status: "True", message: no repo}]}}

# Argo Rollouts
- &rollout {apiVersion: argoproj.io/v1alpha1, kind: Rollout, verdict: waiting}
- {<<: *rollout, verdict: ready, status: {phase: Healthy}}
- {<<: *rollout, verdict: ready, status: {conditions: [*available]}}
- {<<: *rollout, verdict: ready, spec: {paused: true}, status: {phase: Paused}}
- {<<: *rollout, says: CanaryPauseStep, status: {phase: Paused, message: CanaryPauseStep}}
- {<<: *rollout, verdict: failed, says: RolloutAborted, status: {phase: Degraded, message: RolloutAborted}}
- {<<: *rollout, says: not found,
   status: {phase: Degraded, conditions: [{type: InvalidSpec, status: "True", message: service "a" not found}]}}
- &experiment {apiVersion: argoproj.io/v1alpha1, kind: Experiment, verdict: waiting}
- {<<: *experiment, verdict: ready, status: {phase: Running}}
- {<<: *experiment, spec: {duration: 1h}, status: {phase: Running}}
- {<<: *experiment, verdict: failed, says: broke, status: *phase-failed}
- &analysis {apiVersion: argoproj.io/v1alpha1, kind: AnalysisRun, verdict: waiting,
   spec: {metrics: [{interval: 1m, count: 3}]}, status: {phase: Running}}
- {<<: *analysis, verdict: ready, status: {phase: Successful}}
- {<<: *analysis, verdict: failed, status: {phase: Inconclusive}}
- &endless {<<: *analysis, verdict: ready, spec: {metrics: [{interval: 1m}]}}
- {<<: *endless, verdict: waiting, status: {phase: Pending}}
- {<<: *endless, verdict: failed, status: *phase-failed}

# Argo Workflows
- &workflow {apiVersion: argoproj.io/v1alpha1, kind: Workflow, verdict: waiting}
- {<<: *workflow, says: Running, status: {phase: Running}}
- {<<: *workflow, verdict: ready, status: {phase: Succeeded}}
- {<<: *workflow, verdict: failed, says: broke, status: *phase-failed}
- {<<: *workflow, verdict: ready, spec: {suspend: true}, status: {phase: Running}}
- {<<: *workflow, verdict: failed, spec: {suspend: true}, status: {phase: Error}}

# Argo Events
- &sensor {apiVersion: argoproj.io/v1alpha1, kind: Sensor, verdict: waiting}
- {<<: *sensor, verdict: ready, status: {conditions: [{type: Deployed, status: "True"}]}}
- {<<: *sensor, kind: EventBus, says: no bus,
   status: {conditions: [{type: Deployed, status: Unknown}, {type: Configured, status: "False", message: no bus}]}}

# Crossplane
- &provider {apiVersion: pkg.crossplane.io/v1, kind: Provider, verdict: waiting}
- {<<: *provider, verdict: ready,
   status: {conditions: [&installed {type: Installed, status: "True"}, {type: Healthy, status: "True"}]}}
- {<<: *provider, says: no pod, status: {conditions: [*installed, {type: Healthy, status: "False", message: no pod}]}}
- {<<: *provider, verdict: ready, spec: {revisionActivationPolicy: Manual},
   status: {conditions: [{type: Installed, status: "False", reason: InactivePackageRevision}]}}
- &xrd {apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition, verdict: waiting}
- {<<: *xrd, verdict: ready, status: {conditions: [&established {type: Established, status: "True"}]}}
- &claimed {<<: *xrd, spec: {claimNames: {kind: A}}, status: {conditions: [*established]}}
- {<<: *claimed, verdict: ready, status: {conditions: [*established, {type: Offered, status: "True"}]}}
- &usage {apiVersion: protection.crossplane.io/v1beta1, kind: Usage, verdict: waiting}
- {<<: *usage, verdict: ready, status: *ready}
- &operation {apiVersion: ops.crossplane.io/v1alpha1, kind: Operation, verdict: waiting}
- {<<: *operation, verdict: ready, status: *succeeded}
- {<<: *operation, status: {conditions: [{type: Succeeded, status: Unknown}]}}
- {<<: *operation, verdict: failed, status: {conditions: [{type: Succeeded, status: "False"}]}}
- &cron {apiVersion: ops.crossplane.io/v1alpha1, kind: CronOperation, verdict: waiting}
- {<<: *cron, verdict: ready, status: {conditions: [{type: Scheduling, status: "True"}]}}
- {<<: *cron, verdict: failed, says: six fields,
   status: {conditions: [{type: Scheduling, status: "False", reason: ScheduleInvalid, message: six fields}]}}
- &watch {apiVersion: ops.crossplane.io/v1alpha1, kind: WatchOperation, verdict: waiting}
- {<<: *watch, verdict: ready, status: {conditions: [{type: Watching, status: "True"}]}}
- &managed {apiVersion: s3.aws.upbound.io/v1beta1, kind: Bucket, verdict: waiting, spec: {forProvider: {}}}
- {<<: *managed, verdict: ready, status: {conditions: [*synced, *is-ready]}}
- {<<: *managed, says: no access,
   status: {conditions: [*is-ready, &unsynced {type: Synced, status: "False", message: no access}]}}
- {<<: *managed, verdict: ready, status: {conditions: [{<<: *unsynced, reason: ReconcilePaused}]}}
- {<<: *managed, verdict: failed, says: creation result,
   status: {conditions: [{<<: *unsynced, message: cannot determine creation result - remove the annotation}]}}

# AWS Controllers for Kubernetes
- &ack {apiVersion: s3.services.k8s.aws/v1alpha1, kind: Bucket, verdict: waiting}
- {<<: *ack, verdict: ready, status: {conditions: [{type: ACK.ResourceSynced, status: "True"}]}}
- {<<: *ack, says: throttled, status: {conditions: [{type: ACK.Recoverable, status: "True", message: throttled}]}}
- {<<: *ack, verdict: failed, says: taken, status: {conditions: [{type: ACK.Terminal, status: "True", message: taken}]}}

# Config Connector
- &context {apiVersion: core.cnrm.cloud.google.com/v1beta1, kind: ConfigConnectorContext, verdict: waiting}
- {<<: *context, verdict: ready, status: {healthy: true}}
- {<<: *context, says: wrong mode, status: &unhealthy {healthy: false, errors: [wrong mode]}}
- &setting {apiVersion: customize.core.cnrm.cloud.google.com/v1beta1, kind: ControllerResource, verdict: ready}
- {<<: *setting, verdict: waiting, says: wrong mode, status: *unhealthy}
- &gcp {apiVersion: storage.cnrm.cloud.google.com/v1beta1, kind: StorageBucket, verdict: waiting}
- {<<: *gcp, verdict: ready, status: *ready}
- {<<: *gcp, says: not yet, status: {conditions: [{<<: *is-unready, reason: UpdateFailed}]}}

# Knative
- &service {apiVersion: serving.knative.dev/v1, kind: Service, verdict: waiting}
- {<<: *service, kind: Revision, verdict: ready, status: {conditions: [*is-ready, {type: Active, status: "False"}]}}
- {<<: *service, says: no image,
   status: {conditions: [*is-unready, &unconfigured {type: ConfigurationsReady, status: "False", message: no image}]}}
- {<<: *service, verdict: failed, says: progress deadline,
   status: {conditions: [{<<: *unconfigured, message: "Revision a failed: Initial scale was never achieved."}]}}
- &broker {apiVersion: eventing.knative.dev/v1, kind: Broker, verdict: waiting}
- {<<: *broker, verdict: ready, status: *ready}
- {<<: *broker, spec: {delivery: {deadLetterSink: {uri: /a}}}}
- {<<: *broker, kind: Trigger, verdict: ready, status: *ready}
- &source {apiVersion: sources.knative.dev/v1, kind: PingSource, verdict: waiting}
- {<<: *source, verdict: ready, status: *ready}

# KEDA
- &scaled {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, verdict: waiting}
- {<<: *scaled, verdict: ready, status: {conditions: [*is-ready, {type: Active, status: "False"}]}}
- {<<: *scaled, verdict: ready, status: {conditions: [{type: Ready, status: Unknown}, {type: Paused, status: "True"}]}}
- {<<: *scaled, says: not yet, status: {conditions: [*is-unready, {type: Paused, status: Unknown}]}}

# Volume snapshots
- &snapshot {apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, verdict: waiting}
- {<<: *snapshot, verdict: ready, status: {readyToUse: true, error: {message: an old error}}}
- {<<: *snapshot, says: no class, status: {error: {message: no class}}}
- {<<: *snapshot, kind: VolumeSnapshotContent, status: {readyToUse: false}}
- {<<: *snapshot, kind: VolumeSnapshotContent, verdict: ready, status: {readyToUse: true}}

# These may never get a status, so no entry may fit them.
- {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, verdict: ready}
- {apiVersion: gateway.networking.k8s.io/v1, kind: BackendTLSPolicy, verdict: ready}
- {apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, verdict: ready}
- {apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, verdict: ready}
- {apiVersion: monitoring.coreos.com/v1alpha1, kind: PrometheusAgent, verdict: ready, spec: {mode: DaemonSet}}
- {apiVersion: postgresql.cnpg.io/v1, kind: Pooler, verdict: ready}
- {apiVersion: kafka.strimzi.io/v1beta2, kind: KafkaNodePool, verdict: ready}
- {<<: *rebalance, verdict: ready, metadata: {annotations: {strimzi.io/rebalance-template: "true"}}}
- {apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, verdict: ready}
- {apiVersion: argoproj.io/v1alpha1, kind: CronWorkflow, verdict: ready}
- {apiVersion: aws.upbound.io/v1beta1, kind: ProviderConfig, verdict: ready}
- {apiVersion: services.k8s.aws/v1alpha1, kind: FieldExport, verdict: ready}
