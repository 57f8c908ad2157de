$schema: http://json-schema.org/draft-07/schema#
type: object
additionalProperties: false
definitions:
  texts: {type: object, additionalProperties: {type: string}}
  maps: {type: array, items: {type: object}}
properties:
  # These two are for a chart that has this one as a dependency.
  global: {type: object}
  enabled: {type: boolean}
  image:
    type: object
    additionalProperties: false
    required: [repository]
    properties:
      repository: {type: string, minLength: 1}
      # A number such as 1.10 would lose its last digit.
      tag: {type: [string, integer]}
      pullPolicy: {enum: ["", Always, IfNotPresent, Never]}
  imagePullSecrets: {$ref: "#/definitions/maps"}
  nameOverride: {type: string, pattern: "^([a-z]([-a-z0-9]*[a-z0-9])?)?$", maxLength: 50}
  replicas: {type: integer, minimum: 0}
  shards: {type: integer, minimum: 1}
  watchNamespaces: {type: array, items: {type: string, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}}
  env:
    type: object
    additionalProperties:
      type: [string, integer, boolean, object, "null"]
      required: [valueFrom]
      maxProperties: 1
  extraArgs: {type: array, items: {type: string}}
  resources: {type: object}
  nodeSelector: {$ref: "#/definitions/texts"}
  tolerations: {$ref: "#/definitions/maps"}
  affinity: {type: object}
  topologySpreadConstraints: {$ref: "#/definitions/maps"}
  priorityClassName: {type: string}
  podLabels: {$ref: "#/definitions/texts"}
  podAnnotations: {$ref: "#/definitions/texts"}
  crds:
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
  rbac:
    type: object
    additionalProperties: false
    properties:
      aggregateRoles: {type: boolean}
  monitoring:
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
      labels: {$ref: "#/definitions/texts"}
required: [image, replicas, shards, crds, rbac, monitoring]
