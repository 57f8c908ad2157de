# The part of known_kinds.yaml that is about Kubernetes' own kinds. Most projects need no more, and load only this.

# Kubernetes: the status types in k8s.io/api, and APIServiceStatus in k8s.io/kube-aggregator.

# This version has no conditions.
- groups: [autoscaling]
  kinds: [HorizontalPodAutoscaler]
  when:
    - {path: $.apiVersion, equals: autoscaling/v1}
  ready: []
- groups: [autoscaling]
  kinds: [HorizontalPodAutoscaler]
  holdsBack: false
  ready:
    - condition: AbleToScale
    # Metrics may be missing until there is traffic, and scaling is disabled while the target has no replicas.
    - path: &cannot-scale >-
        $.status.conditions[?@.type=='ScalingActive' && @.status=='False' && @.reason!='ScalingDisabled'
        && !match(@.reason, 'FailedGet.*Metric')].message
      exists: false
      message: {path: *cannot-scale}
- groups: [policy]
  kinds: [PodDisruptionBudget]
  holdsBack: false
  ready:
    # A budget that allows no disruption is doing its job, so only this reason counts.
    - path: $.status.conditions[?@.reason=='SyncFailed']
      exists: false
      message: {path: "$.status.conditions[?@.reason=='SyncFailed'].message"}
    - {path: $.status.observedGeneration, exists: true, message: its controller has not seen it yet}
- groups: [apiregistration.k8s.io]
  kinds: [APIService]
  holdsBack: false
  ready:
    - condition: Available
- groups: [certificates.k8s.io]
  kinds: [CertificateSigningRequest]
  holdsBack: false
  ready:
    - {path: "$.status.conditions[?@.type=='Approved']", exists: true, message: it has not been approved yet}
    - {path: $.status.certificate, exists: true, message: its signer has not issued the certificate yet}
  failed: &denied-or-failed
    - condition: Denied
    - condition: Failed
- groups: [certificates.k8s.io]
  kinds: [PodCertificateRequest]
  holdsBack: false
  ready:
    - condition: Issued
  failed: *denied-or-failed
- groups: [""]
  kinds: [PersistentVolume]
  ready:
    # A released volume has outlived its claim, as its reclaim policy asks.
    - {path: $.status.phase, in: [Available, Bound, Released], message: the volume is not available yet}
  failed:
    - {path: $.status.phase, equals: Failed, message: {path: "$.status['phase','message']"}}
# A node needs its network plugin, which may come later.
- groups: [""]
  kinds: [Node]
  holdsBack: false
  ready: &ready
    - condition: Ready
- groups: [flowcontrol.apiserver.k8s.io]
  kinds: [FlowSchema]
  holdsBack: false
  ready:
    - {condition: Dangling, equals: "False"}
- groups: [networking.k8s.io]
  kinds: [ServiceCIDR]
  ready: *ready
- groups: [storage.k8s.io]
  kinds: [VolumeAttachment]
  ready:
    - {path: $.status.attachError.message, exists: false, message: {path: $.status.attachError.message}}
    - {path: $.status.attached, equals: true, message: the volume is not attached yet}
- groups: [storagemigration.k8s.io]
  kinds: [StorageVersionMigration]
  ready:
    - condition: Succeeded
  failed: &failed
    - condition: Failed
- groups: [resource.k8s.io]
  kinds: [ResourcePoolStatusRequest]
  ready:
    - condition: Complete
  failed: *failed
- groups: [lifecycle.k8s.io]
  kinds: [Eviction, EvictionRequest]
  ready:
    - condition: TargetEvicted
  failed: *failed
