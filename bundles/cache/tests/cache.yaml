# yaml-language-server: $schema=../../../schemas/test.json
- name: the container has room beyond its data
  resource: ../examples/sessions.yaml
  expect:
    objects:
      - kind: Deployment
        name: cache-sessions
        rules:
          - {path: "$.spec.template.spec.containers[0].resources.limits.memory", equals: 224Mi}
          - {path: $.spec.template.spec.securityContext.runAsUser, equals: 999}

- name: a platform may assign the user
  resource: {spec: {platformUID: true}}
  expect:
    objects:
      - {kind: Deployment, rules: [{path: $.spec.template.spec.securityContext.runAsUser, exists: false}]}
      - {kind: Job, rules: [{path: $.spec.template.spec.securityContext.runAsUser, exists: false}]}

- name: the status gives the address of the Service
  given:
    - {apiVersion: v1, kind: Service, metadata: {name: cache-test}, spec: {clusterIP: 10.0.0.7}}
  expect:
    status: {address: 10.0.0.7, secretName: cache-test}

- name: an image cannot bring text into the chart
  resource: {spec: {image: "valkey\nhostNetwork: true"}}
  expect:
    error: spec.image
