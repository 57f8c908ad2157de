# yaml-language-server: $schema=../../../schemas/test.json
- name: the spec reaches the Deployment
  resource:
    spec: {image: web:1, replicas: 3}
  expect:
    objects:
      - kind: Deployment
        contains:
          spec: {replicas: 3}
        rules:
          - {path: "$.spec.template.spec.containers[0].image", equals: web:1}
    conditions:
      Ready: {status: false, reason: Progressing}

- name: it is ready once its pods are
  resource: ../examples/hello.yaml
  # The live state of children.
  given:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: hello}
      status: {replicas: 2, updatedReplicas: 2, availableReplicas: 2}
  expect:
    conditions:
      Ready: {status: true}
    status: {availableReplicas: 2}
