# yaml-language-server: $schema=../../../schemas/test.json
- name: members are bound by role
  resource: ../examples/payments.yaml
  expect:
    objects:
      - name: tenant-edit
        contains:
          metadata: {namespace: payments}
          roleRef: {name: edit}
          subjects: [{kind: Group, name: payments-developers}]
      - kind: ResourceQuota
        rules:
          - {path: "$.spec.hard['requests.memory']", equals: 16Gi}
    status: {members: 3, namespace: payments}

- name: no members, no bindings
  expect:
    absent: [{kind: RoleBinding}]

- name: it cannot claim a namespace of the system
  resource:
    metadata: {name: kube-system}
  expect: {error: allowedNamespaces}
