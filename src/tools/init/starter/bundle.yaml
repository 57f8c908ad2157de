# yaml-language-server: $schema=../../schemas/bundle.json
description: A web server behind a Service.

# The fields of a KIND. After a change here, run `yopctl generate crds --out crds`.
spec:
  image: string | required=true description="The container image."
  replicas: integer | default=1 minimum=0
  port: integer | default=8080 minimum=1 maximum=65535

# Values that every template sees.
let:
  labels:
    app.kubernetes.io/instance: "{{ name | dns_name }}"
    app.kubernetes.io/name: "{{ kind | lower }}"

# Settings for templates/NAME.yaml. A child with no rules gets a built-in verdict.
children:
  deployment:
    ready:
      - {path: $.status.updatedReplicas, default: 0, equals: {path: $.spec.replicas}}
      - {path: $.status.replicas, default: 0, equals: {path: $.spec.replicas}}
      - {path: $.status.availableReplicas, default: 0, atLeast: {path: $.spec.replicas}}

# Fields of the resource's status. `column` shows one in `kubectl get`.
status:
  availableReplicas: {child: deployment, path: $.status.availableReplicas, default: 0, type: integer, column: Available}
