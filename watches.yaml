# yaml-language-server: $schema=schemas/watches.json
- group: apps.example.com
  version: v1
  kind: WebApp
  bundle: bundles/webapp
  vars:
    platformUID: ${PLATFORM_UID:-false}

- group: platform.example.com
  version: v1
  kind: Tenant
  bundle: bundles/tenant

- group: data.example.com
  version: v1
  kind: Database
  bundle: bundles/database
  vars:
    image: ${POSTGRES_IMAGE:-docker.io/library/postgres}
    platformUID: ${PLATFORM_UID:-false}

- group: data.example.com
  version: v1
  kind: PostgresCluster
  bundle: bundles/postgres
  vars:
    image: ${POSTGRES_IMAGE:-docker.io/library/postgres}
    platformUID: ${PLATFORM_UID:-false}

- group: data.example.com
  version: v1
  kind: PostgresBackup
  bundle: bundles/postgres-backup
  vars:
    image: ${POSTGRES_IMAGE:-docker.io/library/postgres}
    platformUID: ${PLATFORM_UID:-false}

- group: data.example.com
  version: v1
  kind: Cache
  bundle: bundles/cache
  vars:
    platformUID: ${PLATFORM_UID:-false}

- group: ""
  version: v1
  kind: Namespace
  bundle: bundles/baseline
  selector:
    matchLabels:
      platform.example.com/baseline: "true"
  vars:
    pullSecretNamespace: ${PULL_SECRET_NAMESPACE:-yop-system}
    pullSecretName: ${PULL_SECRET_NAME:-pull-secret}
