# Each entry is an object with its expected verdict: `lagging`, `waiting`, `failed`, `exists`, or none for ready.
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
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, waiting: is not established yet}
- &custom {apiVersion: serving.example.com/v1, kind: Service, spec: {type: LoadBalancer}, exists: true}
- {apiVersion: t.example.com/v1, kind: App, waiting: has no Ready condition yet}
- {<<: *custom, status: {conditions: [{type: Ready, status: "False", message: soon}]}, waiting: "is not ready: soon"}
- {<<: *custom, status: {conditions: [{type: Stalled, status: "True", message: never}]}, failed: "is stalled: never"}
- {<<: *custom, metadata: {generation: 2}, status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]},
   waiting: has a Ready condition from an earlier generation}
- {<<: *deployment, spec: {replicas: 2, paused: true}, status: {replicas: 2},
   waiting: "is paused, and has 0 of 2 pods updated; resume it with `kubectl rollout resume`"}
- {apiVersion: batch/v1, kind: Job, spec: {suspend: true}, waiting: is suspended; set spec.suspend to false to let it run}
- {apiVersion: v1, kind: ReplicationController, status: {replicas: 1}, waiting: has 0 of 1 pods ready}
- &claim {apiVersion: v1, kind: PersistentVolumeClaim, spec: {resources: {requests: {storage: 5Gi}}},
   status: {phase: Bound, capacity: {storage: 5120Mi}}}
- {<<: *claim, status: {phase: Bound, capacity: {storage: 1Gi}},
   lagging: "has 1Gi of the 5Gi that it asks for: nothing has begun to expand its volume"}
- {apiVersion: networking.k8s.io/v1, kind: Ingress, status: {loadBalancer: {}}}

# Kinds that yop has never heard of.
- &other {apiVersion: db.example.com/v1, kind: Database, metadata: {generation: 2}, status: {phase: Running}}
- {<<: *other, status: {endpoint: db}, exists: true}
- {<<: *other, status: {conditions: [{type: Paused, status: "False"}]}, exists: true}
- {<<: *other, status: {phase: Error, conditions: [{type: Ready, status: "True"}, {type: Degraded, status: "True"}]}}
- {<<: *other, status: {conditions: [{type: Available, status: "True"}, {type: Degraded, status: "False"}]}}
- {<<: *other, status: {conditions: [{type: NoErrors, status: "True"}]}}
- {<<: *other, status: {conditions: [{type: PodsReady, status: "False", reason: Slow}]}, waiting: "is not ready: PodsReady is False: Slow"}
- {<<: *other, status: {conditions: [{type: NotReady, status: "True", message: down}]}, waiting: "is not ready: NotReady is True: down"}
- {<<: *other, status: {conditions: [{type: Failed, status: "True", message: gone}]}, failed: "failed: gone"}
- {<<: *other, status: {ancestors: [{conditions: [{type: Accepted, status: "False", message: denied}]}]},
   waiting: "is not ready: Accepted is False: denied"}
- {<<: *other, status: {conditions: [{type: Synced, status: "True", observedGeneration: 1}]},
   waiting: has conditions only from an earlier generation}
- {<<: *other, status: {conditions: [{type: Synced, status: "True", observedGeneration: 0}]}}
- {<<: *other, status: {phase: Unable to create the cluster, message: no disk},
   waiting: "is not ready: its phase is Unable to create the cluster: no disk"}
- {<<: *other, status: {state: NOT_READY}, waiting: "is not ready: its state is NOT_READY"}
- {<<: *other, status: {phase: Failed}, failed: "failed: its phase is Failed"}
- {<<: *other, status: {replicas: 3, readyReplicas: 1}, waiting: "is not ready: readyReplicas is 1 of 3"}
- {<<: *other, status: {engine: {currentState: Updating}}, waiting: "is not ready: its engine.currentState is Updating"}
- {<<: *other, status: {state: Running, desiredState: Updating, lastBackup: {phase: Failed}}}
- {<<: *other, status: {errorMessage: no route}, waiting: "is not ready: no route"}
- {<<: *other, status: {conditions: [{type: Progressing, status: "False", reason: DeadlineExceeded}]},
   waiting: "is not ready: Progressing is False: DeadlineExceeded"}
- {<<: *other, status: {state: Warning}, waiting: "is not ready: its state is Warning"}
- {<<: *other, status: {conditions: [{type: Warning, status: "True"}]}, exists: true}
- {<<: *other, status: {phase: Down}, waiting: "is not ready: its phase is Down"}
- {<<: *other, status: {phase: ScaledDown, errors: []}}
- {<<: *other, status: {phase: CrashLoopBackOff}, waiting: "is not ready: its phase is CrashLoopBackOff"}
- {<<: *other, status: {ready: "False"}, waiting: "is not ready: its status says ready: false"}
- {<<: *other, status: {healthy: false}, waiting: "is not ready: its status says healthy: false"}
- {<<: *other, status: {errors: [{message: no disk}]}, waiting: "is not ready: no disk"}
- {<<: *other, status: {replicas: 3, unavailableReplicas: 3}, waiting: "is not ready: unavailableReplicas is 3"}
