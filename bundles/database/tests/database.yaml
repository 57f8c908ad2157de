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

- name: a name that starts with a digit changes only the name of the Service
  resource:
    metadata: {name: 1db}
  expect:
    objects:
      - {kind: Service, name: db-1db-2070d859}
      - {kind: Deployment, name: 1db}
      - {kind: PersistentVolumeClaim, name: 1db}
    status: {host: db-1db-2070d859.default.svc, secretName: 1db}

- name: a long name with dots and a leading digit gives valid Services
  resource:
    metadata: {name: 9.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.end}
  expect:
    objects:
      - kind: Service
        rules:
          - {path: $.metadata.name, matches: "^[a-z][a-z0-9-]{0,61}[a-z0-9]$"}

- name: a resource can leave the user to the platform
  resource:
    spec: {platformUID: true}
  expect:
    objects:
      - kind: Deployment
        contains:
          spec:
            template:
              spec:
                securityContext: {runAsNonRoot: true, runAsUser: null, runAsGroup: null, fsGroup: null}

- name: a site can leave the user to the platform
  env: {PLATFORM_UID: "true"}
  expect:
    objects:
      - kind: Deployment
        contains:
          spec:
            template:
              spec:
                securityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}

- name: a resource can keep the fixed user on such a site
  env: {PLATFORM_UID: "true"}
  resource:
    spec: {platformUID: false}
  expect:
    objects:
      - kind: Deployment
        contains:
          spec:
            template:
              spec:
                securityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999}
