{# A namespace that holds resources too is not the operator's to create, label or delete. #}
{% if namespace not in watched and namespace != 'default' and not namespace.startswith('kube-') %}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ namespace }}
  labels: {pod-security.kubernetes.io/enforce: restricted}
{% endif %}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ name }}", namespace: "{{ namespace }}", labels: {{ labels }} }
spec:
  replicas: 2
  selector: {matchLabels: {{ labels }} }
  template:
    metadata: {labels: {{ labels }} }
    spec:
      serviceAccountName: {{ name }}
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {{ labels }} }
      containers:
        - name: operator
          image: {{ image }}
          args: [run, --leader-elect, "--leader-election-id={{ name }}", --log-format=json]
          {% if watched %}
          env:
            - {name: WATCH_NAMESPACE, value: "{{ watched | join(',') }}"}
          {% endif %}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: "{{ name }}", namespace: "{{ namespace }}", labels: {{ labels }} }
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {{ labels }} }
---
apiVersion: v1
kind: Service
metadata: {name: "{{ name }}-metrics", namespace: "{{ namespace }}", labels: {{ labels }} }
spec:
  {# A replica whose watches fail is the one whose metrics matter most. #}
  publishNotReadyAddresses: true
  selector: {{ labels }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
