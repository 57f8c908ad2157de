#!/bin/sh
# What the scripts in a server's pod share.
export PGCONNECT_TIMEOUT=2

# Usage: HOST SQL... Prints the results, with spaces between the columns. The host /tmp is the server in this pod.
ask() (
  host=$1
  shift
  for statement; do
    set -- "$@" --command="$statement"
    shift
  done
  LC_ALL=C PGPASSWORD=$PASSWORD_POSTGRES psql --host="$host" --username=postgres --dbname=postgres --no-psqlrc \
    --no-password --quiet --tuples-only --no-align --field-separator=' ' --set=ON_ERROR_STOP=1 "$@"
)

# Usage: HOST FOLDER. Copies a server, as a replica that follows it. A copy that fails leaves nothing behind.
copy_server() {
  rm -rf "$2"
  PGPASSWORD=$PASSWORD_REPLICATOR PGCONNECT_TIMEOUT=5 pg_basebackup --host="$1" --username=replicator --pgdata="$2" \
    --write-recovery-conf --checkpoint=fast && return
  rm -rf "$2"
  return 1
}

# Usage: FOLDER. Prints NAME=VALUE for each setting that a replica needs at least as high as its primary has it. The
# values are the primary's, as of the last change that this replica has replayed.
primary_limits() {
  LC_ALL=C pg_controldata "$1" | sed -n 's/_xact/_transaction/; s/^\(max_[a-z_]*\) setting: */\1=/p'
}

# Usage: FOLDER. Prints the options that raise a replica's settings to its primary's. A rollout restarts the primary
# last, so a lowered setting reaches the replicas while they still need the old value.
replica_options() {
  for limit in $(primary_limits "$1"); do
    if [ "$(postgres -D "$1" -C "${limit%=*}")" -lt "${limit#*=}" ]; then
      printf ' -c %s' "$limit"
    fi
  done
}

# Usage: HOST. Prints "empty" for a replica that has no data, and "data SYSTEM TIMELINE BYTES" for one that has. It
# fails if the replica does not answer.
describe_replica() {
  # The first checkpoint may move the restart point. The second then notes the current timeline in the control file.
  ask "$1" CHECKPOINT CHECKPOINT "
    SELECT CASE WHEN pg_is_in_recovery()
                THEN concat_ws(' ', 'data', system_identifier, min_recovery_end_timeline, pg_last_wal_replay_lsn() - '0/0')
                WHEN current_setting('cluster_name') = 'placeholder' THEN 'empty' END
    FROM pg_control_system(), pg_control_recovery()" | grep .
}
