# yaml-language-server: $schema=../../schemas/bundle.json
description: A stateless web application behind a Service and, if it has a host, an Ingress.
names: {shortNames: [wa]}
scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.availableReplicas, labelSelectorPath: .status.selector}

spec:
  image: string | required=true minLength=1 description="The container image. It must be able to run as a user other than root."
  replicas: integer | default=1 minimum=0 maximum=100
  port: integer | default=8080 minimum=1 maximum=65535 description="The port on which the container serves HTTP."
  healthPath: string | default=/ pattern=^/ description="The path that answers 200 while the application can serve."
  args: '[]string | description="Replaces the arguments of the image."'
  config: map[string]string | description="Environment variables. A change rolls the pods."
  runAsUser: integer | default=65532 minimum=1
  platformUID: boolean | description="Set no user or group, for a platform that assigns them, such as OpenShift. It overrides runAsUser."
  resources:
    requests:
      cpu: quantity | default=50m
      memory: quantity | default=64Mi
    limits:
      cpu: quantity
      memory: quantity | default=256Mi
  ingress:
    host: string | description="Set this to get an Ingress."
    className: string
    tlsSecret: string | description="The Secret with the certificate for the host."

validations:
  - rule: has(self.ingress.host) || !(has(self.ingress.tlsSecret) || has(self.ingress.className))
    message: the settings of ingress need ingress.host

let:
  # A resource's name may be longer than a Service's or a label's, and may hold dots.
  app: "{{ name | dns_name }}"
  # A Service's name must start with a letter. The hash keeps the new name apart from those of other resources.
  service: "{{ app if app | regex_search('^[a-z]') else 'web-' ~ app[:50] ~ '-' ~ (name | sha256)[:8] }}"
  platformUID: "{{ spec.platformUID | default(vars.platformUID | default(false) | bool) }}"
  labels: {app.kubernetes.io/name: webapp, app.kubernetes.io/instance: "{{ app }}"}

status:
  availableReplicas: {child: deployment, path: $.status.availableReplicas, default: 0, type: integer, column: Available}
  url:
    column: URL
    value: >-
      {% if spec.ingress.host %}http{{ 's' if spec.ingress.tlsSecret }}://{{ spec.ingress.host }}{% else %}http://{{ service }}.{{ metadata.namespace }}.svc{% endif %}
  selector:
    description: The labels of the pods, for autoscalers.
    value: app.kubernetes.io/name=webapp,app.kubernetes.io/instance={{ app }}
