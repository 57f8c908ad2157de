#!/bin/sh
set -eu
# The data folder appears only when it is complete, so a start that is cut off begins again.
new=$PGDATA.new

# Prints a text as a literal of SQL.
literal() {
  printf "'%s'" "$(printf '%s' "$1" | sed "s/'/''/g")"
}

make_primary() {
  initdb --pgdata="$new" --username=postgres --auth=scram-sha-256 --auth-local=trust --encoding=UTF8 --data-checksums --pwfile=/tmp/password
  postgres --single -D "$new" -c exit_on_error=on -c log_min_error_statement=panic postgres >/dev/null <<SQL
CREATE ROLE replicator LOGIN REPLICATION PASSWORD $(literal "$PASSWORD_REPLICATOR")
CREATE ROLE reader LOGIN PASSWORD $(literal "$PASSWORD_READER") IN ROLE pg_read_all_data
ALTER ROLE reader SET default_transaction_read_only = on
CREATE ROLE app LOGIN PASSWORD $(literal "$PASSWORD_APP")
CREATE DATABASE app OWNER app
SQL
}

copy_primary() {
  until PGPASSWORD=$PASSWORD_REPLICATOR PGCONNECT_TIMEOUT=5 pg_basebackup --host="$PRIMARY" --username=replicator \
    --pgdata="$new" --write-recovery-conf --checkpoint=fast; do
    rm -rf "$new"
    sleep 2
  done
}

if [ ! -d "$PGDATA" ]; then
  rm -rf "$new"
  if [ "${POD##*-}" = 0 ]; then
    printf '%s' "$PASSWORD_POSTGRES" >/tmp/password
    make_primary
    rm /tmp/password
    echo "include '/config/postgresql.conf'" >>"$new/postgresql.conf"
  else
    copy_primary
  fi
  mv "$new" "$PGDATA"
fi
# Mounting the volume may have opened the folder to the group, which PostgreSQL refuses.
chmod 700 "$PGDATA"
exec postgres -c listen_addresses='*' -c port=5432 -c unix_socket_directories=/tmp -c hba_file=/config/pg_hba.conf
