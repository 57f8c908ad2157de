#!/bin/sh
set -eu
# The data folder appears only when it is complete, so a start that is cut off begins again.
if [ ! -d "$PGDATA" ]; then
  new=$PGDATA.new
  rm -rf "$new"
  printf '%s' "$PGPASSWORD" >/tmp/password
  initdb --pgdata="$new" --username="$PGUSER" --pwfile=/tmp/password --auth=scram-sha-256 --encoding=UTF8
  rm /tmp/password
  echo 'host all all all scram-sha-256' >>"$new/pg_hba.conf"
  if [ "$PGDATABASE" != postgres ]; then
    echo "CREATE DATABASE \"$PGDATABASE\"" | postgres --single -D "$new" -c exit_on_error=on postgres >/dev/null
  fi
  mv "$new" "$PGDATA"
fi
# Mounting the volume may have opened the folder to the group, which PostgreSQL refuses.
chmod 700 "$PGDATA"
exec postgres -c listen_addresses='*' -c unix_socket_directories=/tmp
