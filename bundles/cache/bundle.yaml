# yaml-language-server: $schema=../../schemas/bundle.json
description: One Valkey server that holds everything in memory, behind a generated password.

spec:
  memory: integer | default=64 minimum=16 maximum=65536 description="MiB for data. Beyond that, the least recently used keys go."
  image: string | default=docker.io/valkey/valkey:8 maxLength=255 pattern=^[a-z0-9][a-zA-Z0-9._/:@-]*$
  platformUID: boolean | description="Set no user or group, for a platform that assigns them, such as OpenShift."

let:
  # A Service's name must start with a letter, and a release's may have 53 characters.
  release: "{{ ('cache-' ~ name) | dns_name(53) }}"

secrets:
  password: {length: 32}

charts:
  server:
    path: chart
    release: "{{ release }}"
    values:
      image: "{{ spec.image }}"
      memoryMiB: "{{ spec.memory }}"
      password: "{{ secrets.password }}"
      setUser: "{{ not spec.platformUID | default(vars.platformUID | default(false) | bool) }}"

status:
  address: {child: server, kind: Service, path: $.spec.clusterIP, column: Address}
  secretName: {child: server, kind: Secret, path: $.metadata.name, column: Secret, description: "The Secret with the password."}
