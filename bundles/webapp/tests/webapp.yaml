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
