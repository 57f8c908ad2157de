# yaml-language-server: $schema=../../../schemas/test.json
- name: the orders database
  resource: ../examples/orders.yaml
  expect:
    snapshot: true
    status: {host: orders.default.svc, secretName: orders}

- name: a password that exists is used, and escaped in the URL
  given:
    # a/b@c
    - {apiVersion: v1, kind: Secret, metadata: {name: test}, data: {password: YS9iQGM=}}
  expect:
    objects:
      - kind: Secret
        # postgresql://app:a%2Fb%40c@test.default.svc:5432/app
        contains:
          data: {url: cG9zdGdyZXNxbDovL2FwcDphJTJGYiU0MGNAdGVzdC5kZWZhdWx0LnN2Yzo1NDMyL2FwcA==}

- name: a site can choose the image
  env: {POSTGRES_IMAGE: registry.example.com/postgres}
  expect:
    objects:
      - kind: Deployment
        rules:
          - {path: "$.spec.template.spec.containers[0].image", equals: "registry.example.com/postgres:17"}
