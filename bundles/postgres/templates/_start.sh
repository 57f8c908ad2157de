#!/bin/sh
# Starts a server. Pod 0 is the primary, and the others are replicas.
set -eu
# shellcheck source-path=SCRIPTDIR source=_common.sh
. /config/common.sh
# The data folder appears only when it is complete, so a start that is cut off begins again.
new=$PGDATA.new
options='-c listen_addresses=* -c port=5432 -c unix_socket_directories=/tmp -c hba_file=/config/pg_hba.conf'
# The options are split into words, but are no patterns.
set -f

# Prints a text as a literal of SQL.
literal() {
  printf "'%s'" "$(printf '%s' "$1" | sed "s/'/''/g")"
}

# Usage: FOLDER OPTION...
make_folder() {
  # initdb needs a name for its user, which a UID that the platform assigned may lack.
  if ! id -un >/dev/null 2>&1; then
    echo "postgres:x:$(id -u):$(id -g)::/tmp:/bin/sh" >/tmp/passwd
    echo "postgres:x:$(id -g):" >/tmp/group
    export LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=/tmp/passwd NSS_WRAPPER_GROUP=/tmp/group
  fi
  printf '%s' "$PASSWORD_POSTGRES" >/tmp/password
  initdb --username=postgres --auth=scram-sha-256 --auth-local=trust --encoding=UTF8 --pwfile=/tmp/password --pgdata "$@"
  rm /tmp/password
}

make_primary() {
  make_folder "$new" --data-checksums
  postgres --single -D "$new" -c exit_on_error=on -c log_min_error_statement=panic postgres >/dev/null <<SQL
CREATE ROLE replicator LOGIN REPLICATION PASSWORD $(literal "$PASSWORD_REPLICATOR")
CREATE ROLE reader LOGIN PASSWORD $(literal "$PASSWORD_READER") IN ROLE pg_read_all_data
ALTER ROLE reader SET default_transaction_read_only = on
CREATE ROLE app LOGIN PASSWORD $(literal "$PASSWORD_APP")
CREATE DATABASE app OWNER app
SQL
  echo "include '/config/postgresql.conf'" >>"$new/postgresql.conf"
  mv "$new" "$PGDATA"
}

# Prints each reason not to make an empty primary. A replica that is silent may have data, so it is a reason too.
objections() {
  while read -r replica; do
    [ -n "$replica" ] || continue
    case $(describe_replica "$replica" 2>/dev/null) in
      empty) ;;
      data*) echo "Refusing to make an empty primary: ${replica%%.*} has data. To take it, run: kubectl exec $POD -- sh /config/recover.sh" ;;
      *) echo "Waiting for ${replica%%.*} to say whether it has data." ;;
    esac
  done </config/replicas
}

# Returns once there is a data folder: an empty one, or the one that recover.sh makes.
await_primary_data() {
  said=
  until [ -d "$PGDATA" ]; do
    reasons=$(objections)
    if [ -z "$reasons" ]; then
      make_primary
    else
      [ "$reasons" = "$said" ] || echo "$reasons"
      said=$reasons
      sleep 1
    fi
  done
}

# Until there is a primary to copy, a throwaway server tells pod 0 that this replica has no data.
await_primary() {
  ! pg_isready --quiet --host="$PRIMARY" --username=postgres || return 0
  echo "Waiting for the primary."
  make_folder /tmp/placeholder --no-sync >/dev/null
  pg_ctl start --pgdata=/tmp/placeholder --log=/tmp/placeholder/log --silent \
    --options="$options -c cluster_name=placeholder -c shared_buffers=1MB -c fsync=off"
  until pg_isready --quiet --host="$PRIMARY" --username=postgres; do sleep 1; done
  pg_ctl stop --pgdata=/tmp/placeholder --mode=fast --silent
  rm -rf /tmp/placeholder
}

await_replica_data() {
  until [ -d "$PGDATA" ]; do
    await_primary
    if copy_server "$PRIMARY" "$new"; then
      rm -f "$PGDATA.ahead" "$PGDATA.outage"
      mv "$new" "$PGDATA"
    else
      sleep 2
    fi
  done
}

# follow.sh gives a copy this name only once it is complete, and holds all that the old folder does.
take_fresh_copy() {
  if [ -d "$PGDATA.fresh" ]; then
    rm -rf "$PGDATA"
    mv "$PGDATA.fresh" "$PGDATA"
  fi
}

# Runs the server beside follow.sh, and returns if that asks for a restart.
run_replica() {
  # A lock from an earlier container may name a number that some other process has now.
  rm -f "$PGDATA/postmaster.pid" /tmp/restart /tmp/caught-up /tmp/goal
  own=$(replica_options "$PGDATA")
  # follow.sh leaves this mark on a replica that must not follow the primary.
  [ ! -e "$PGDATA.ahead" ] || own="$own -c primary_conninfo="
  # shellcheck disable=SC2086
  postgres $options $own &
  server=$!
  sh /config/follow.sh &
  follower=$!
  trap 'kill -INT "$server"; wait "$server"; exit' INT TERM
  wait "$server"
  [ -e /tmp/restart ] || exit 0
  wait "$follower"
}

trap exit INT TERM
rm -rf "$new" /tmp/placeholder /tmp/.s.PGSQL.5432.lock
rmdir "$PGDATA" 2>/dev/null || true

if [ "${POD##*-}" = 0 ]; then
  await_primary_data
  # Mounting the volume may have opened the folder to the group, which PostgreSQL refuses.
  chmod 700 "$PGDATA"
  # shellcheck disable=SC2086
  exec postgres $options
fi
while true; do
  take_fresh_copy
  await_replica_data
  chmod 700 "$PGDATA"
  run_replica
done
