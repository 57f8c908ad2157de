# yaml-language-server: $schema=../../schemas/bundle.json
description: What every team's Namespace starts with.

let:
  labels: {app.kubernetes.io/name: baseline}

inputs:
  # The other children do not wait for it.
  pullSecret:
    apiVersion: v1
    kind: Secret
    namespace: "{{ vars.pullSecretNamespace }}"
    name: "{{ vars.pullSecretName }}"
    optional: true

children:
  # The type of a Secret cannot change.
  pull-secret: {update: recreate}
