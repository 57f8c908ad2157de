# yaml-language-server: $schema=../../../schemas/test.json
- name: the shop
  resource: ../examples/shop.yaml
  expect:
    snapshot: true
    status: {url: "https://shop.example.com"}

- name: without a host there is no Ingress
  resource: ../examples/minimal.yaml
  expect:
    absent: [{kind: Ingress}]
    status: {url: "http://hello.default.svc", availableReplicas: 0}

- name: a certificate needs a host
  resource:
    spec: {image: web, ingress: {tlsSecret: tls}}
  expect: {error: need ingress.host}

- name: old pods do not make it ready
  resource: ../examples/minimal.yaml
  given:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: hello}
      status: {replicas: 1, updatedReplicas: 0, readyReplicas: 1, availableReplicas: 1}
  expect:
    conditions:
      Ready: {status: false, message: has 0 of 1 pods updated}
    status: {availableReplicas: 1}

- name: a name that starts with a digit changes only the name of the Service
  resource:
    metadata: {name: "2048"}
    spec: {image: web, ingress: {host: game.example.com}}
  expect:
    objects:
      - {kind: Service, name: web-2048-bfa0ec8b}
      - {kind: Deployment, name: "2048"}
      - {kind: ConfigMap, name: "2048"}
      - kind: Ingress
        name: "2048"
        rules:
          - {path: "$.spec.rules[0].http.paths[0].backend.service.name", equals: web-2048-bfa0ec8b}

- name: the URL names that Service
  resource:
    metadata: {name: "2048"}
    spec: {image: web}
  expect:
    status: {url: "http://web-2048-bfa0ec8b.default.svc"}

- name: a long name with dots and a leading digit gives valid Services
  resource:
    metadata: {name: 9.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.end}
    spec: {image: web}
  expect:
    objects:
      - kind: Service
        rules:
          - {path: $.metadata.name, matches: "^[a-z][a-z0-9-]{0,61}[a-z0-9]$"}

- name: a resource can leave the user to the platform
  resource:
    spec: {image: web, platformUID: true}
  expect:
    objects:
      - kind: Deployment
        contains:
          spec:
            template:
              spec:
                securityContext: {runAsNonRoot: true, runAsUser: null}

- name: a site can leave the user to the platform
  env: {PLATFORM_UID: "true"}
  resource: ../examples/minimal.yaml
  expect:
    objects:
      - kind: Deployment
        contains:
          spec:
            template:
              spec:
                securityContext: {runAsUser: null}

- name: a resource can keep the fixed user on such a site
  env: {PLATFORM_UID: "true"}
  resource:
    spec: {image: web, platformUID: false}
  expect:
    objects:
      - kind: Deployment
        contains:
          spec:
            template:
              spec:
                securityContext: {runAsUser: 65532}
