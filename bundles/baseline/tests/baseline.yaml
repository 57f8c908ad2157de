# yaml-language-server: $schema=../../../schemas/test.json
- name: without a pull secret to copy, the rest is still made
  resource: ../examples/shop.yaml
  expect:
    objects:
      - {kind: NetworkPolicy, contains: {metadata: {namespace: shop}}}
      - {kind: LimitRange, rules: [{path: "$.spec.limits[0].default.memory", equals: 512Mi}]}
    absent: [{kind: Secret}]

- name: the pull secret is copied
  resource: ../examples/shop.yaml
  given:
    - apiVersion: v1
      kind: Secret
      metadata: {namespace: yop-system, name: pull-secret}
      type: kubernetes.io/dockerconfigjson
      stringData: {.dockerconfigjson: "{}"}
  expect:
    objects:
      - kind: Secret
        contains: {metadata: {namespace: shop}, type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: e30=}}

- name: a small limit lowers the request with it
  resource:
    metadata:
      annotations: {platform.example.com/memory: 64Mi}
  expect:
    objects:
      - {kind: LimitRange, rules: [{path: "$.spec.limits[0].defaultRequest.memory", equals: 64Mi}]}
