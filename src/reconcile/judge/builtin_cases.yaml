# Each entry is an object with its expected verdict: `waiting`, `failed`, or neither for ready.
- &deployment {apiVersion: apps/v1, kind: Deployment, spec: {replicas: 2},
   status: {replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2}}
- {<<: *deployment, spec: {replicas: 0}, metadata: {generation: 1}, status: {observedGeneration: 1}}
- {<<: *deployment, spec: {replicas: 0}, metadata: {generation: 1}, status: {}, waiting: has not been seen by its controller yet}
- {<<: *deployment, status: {replicas: 3, updatedReplicas: 1, readyReplicas: 2, availableReplicas: 2}, waiting: has 1 of 2 pods updated}
- {<<: *deployment, status: {replicas: 3, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2}, waiting: has 1 old or extra pods still to stop}
- {<<: *deployment, status: {conditions: [{type: ReplicaFailure, status: "True", message: quota}]}, waiting: "cannot make pods: quota"}
- {<<: *deployment, status: {conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]},
   failed: "passed its progress deadline: it has 0 of 2 pods updated"}
- &set {apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 2}, status: {replicas: 2, readyReplicas: 2, updatedReplicas: 1},
   waiting: has 1 of 2 pods updated}
- {<<: *set, spec: {replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}}, waiting: null}
- {<<: *set, spec: {replicas: 2, updateStrategy: {type: OnDelete}}, waiting: null}
- {<<: *set, spec: {replicas: 3}, waiting: has 2 of 3 pods ready}
- {apiVersion: apps/v1, kind: DaemonSet, status: {desiredNumberScheduled: 1, updatedNumberScheduled: 1}, waiting: has 0 of 1 pods ready}
- {apiVersion: apps/v1, kind: ReplicaSet, status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}}
- {apiVersion: batch/v1, kind: Job, status: {active: 1}, waiting: has not completed}
- {apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Complete, status: "True"}]}}
- {apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Failed, status: "True", reason: Limit}]}, failed: "failed: Limit"}
- &pod {apiVersion: v1, kind: Pod, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
- {<<: *pod, once: true, waiting: has not completed}
- {<<: *pod, status: {phase: Failed}, failed: failed}
- {<<: *pod, status: {containerStatuses: [{name: a, state: {waiting: {reason: CrashLoopBackOff}}}]}, failed: has the container a in CrashLoopBackOff}
- {apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Bound}}
- {apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Lost}, failed: has lost its volume}
- {apiVersion: v1, kind: Service}
- {apiVersion: v1, kind: Service, spec: {type: LoadBalancer}, waiting: has no load balancer address yet}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {generation: 1}, waiting: has not been seen by its controller yet}
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, waiting: is not established yet}
- &custom {apiVersion: serving.example.com/v1, kind: Service, spec: {type: LoadBalancer}}
- {<<: *custom, served: true, waiting: has no Ready condition yet}
- {<<: *custom, status: {conditions: [{type: Ready, status: "False", message: soon}]}, waiting: "is not ready: soon"}
- {<<: *custom, status: {conditions: [{type: Stalled, status: "True", message: never}]}, failed: "is stalled: never"}
- {<<: *custom, metadata: {generation: 2}, status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]},
   waiting: has a Ready condition from an earlier generation}
