#!/bin/sh
# initdb needs a name for its user, which a UID that the platform assigned may lack.
if ! id -un >/dev/null 2>&1; then
  echo "postgres:x:$(id -u):$(id -g)::/tmp:/bin/sh" >/tmp/passwd
  echo "postgres:x:$(id -g):" >/tmp/group
  export LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=/tmp/passwd NSS_WRAPPER_GROUP=/tmp/group
fi
