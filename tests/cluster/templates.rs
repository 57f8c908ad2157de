//! Templates that several tests use. Each takes the App's name.

pub const CONFIG: (&str, &str) = (
    "b/templates/config.yaml",
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: '{{ name }}'}\ndata: {{ spec.data | default({'k': 'v'}) }}",
);

/// A ConfigMap NAME-extra, while `spec.extra` is true.
pub const EXTRA: (&str, &str) = (
    "b/templates/extra.yaml",
    "{% if spec.extra %}\n{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}-extra'}}\n{% endif %}",
);

/// Its pods have the label `app=NAME`, and `spec.outcome` tells the simulated kubelet what to do with them.
pub const DEPLOYMENT: (&str, &str) = (
    "b/templates/deployment.yaml",
    "
apiVersion: apps/v1
kind: Deployment
metadata: {name: '{{ name }}'}
spec:
  replicas: {{ spec.replicas | default(1) }}
  strategy: {{ spec.strategy | default(omit) }}
  selector: {matchLabels: {app: '{{ name }}'}}
  template:
    metadata:
      labels: {app: '{{ name }}'}
      annotations: {dev.yop.dev/outcome: '{{ spec.outcome | default(\"run\") }}'}
    spec:
      containers:
        - <<: {{ spec.container | default({}) }}
          name: web
          image: {{ spec.image | default('web:1') }}
",
);

/// The Job NAME-job. Its pods have the label `job=NAME`.
pub const JOB: (&str, &str) = (
    "b/templates/job.yaml",
    "
apiVersion: batch/v1
kind: Job
metadata: {name: '{{ name }}-job'}
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: {{ spec.ttl | default(omit) }}
  template:
    metadata:
      labels: {job: '{{ name }}'}
      annotations: {dev.yop.dev/outcome: '{{ spec.job | default(\"run\") }}'}
    spec:
      restartPolicy: Never
      containers: [{name: job, image: '{{ spec.image | default(\"job:1\") }}'}]
",
);

pub const STATEFUL_SET: (&str, &str) = (
    "b/templates/set.yaml",
    "
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: '{{ name }}'}
spec:
  serviceName: {{ spec.service | default('s') }}
  selector: {matchLabels: {set: '{{ name }}'}}
  template:
    metadata: {labels: {set: '{{ name }}'}}
    spec: {containers: [{name: c, image: 'c:1'}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: '{{ spec.size | default(\"1024Mi\") }}'}}
",
);

pub const CLAIM: (&str, &str) = (
    "b/templates/claim.yaml",
    "
{% if spec.claim | default(true) %}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ name }}
  annotations: {dev.yop.dev/outcome: '{{ spec.outcome | default(\"run\") }}'}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{% endif %}
",
);

/// A kind of another operator's, with `spec.widget` as its spec. See `Case::define_widget`.
pub const WIDGET: (&str, &str) = (
    "b/templates/widget.yaml",
    "apiVersion: @group/v1\nkind: Widget\nmetadata: {name: '{{ name }}'}\nspec: {{ spec.widget | default({}) }}",
);

pub const OPEN_SPEC: &str = "{type: object, x-kubernetes-preserve-unknown-fields: true}";

/// The Service `spec.name`, with `spec.service` as its spec.
pub const SERVICE: (&str, &str) = (
    "b/templates/service.yaml",
    "apiVersion: v1\nkind: Service\nmetadata: {name: '{{ spec.name | default(name) }}'}\nspec: {{ spec.service }}",
);
