#!/bin/sh
# Usage: [POD]. Gives a primary that has lost its data a copy of this replica, or of the one that has the most.
set -eu
# shellcheck source-path=SCRIPTDIR source=_common.sh
. /config/common.sh
copy=$PGDATA.recovered
sockets=/tmp/recovery

refuse() {
  echo "$1" >&2
  exit 1
}

# Prints the host of the replica that is furthest on.
best_replica() {
  found=
  while read -r replica; do
    [ -n "$replica" ] || continue
    state=$(describe_replica "$replica") ||
      refuse "${replica%%.*} does not answer, and may have the most data. To go on without it, name the pod to copy."
    [ "$state" = empty ] || found="$found$state $replica
"
  done </config/replicas
  [ -n "$found" ] || refuse "No replica has data."
  [ "$(printf '%s' "$found" | cut -d ' ' -f 2 | sort -u | wc -l)" -eq 1 ] ||
    refuse "The replicas hold unrelated databases. Name the pod to copy."
  printf '%s' "$found" | sort -k 3,3n -k 4,4n | tail -n 1 | cut -d ' ' -f 5
}

stop_copy() {
  pg_ctl stop --pgdata="$copy" --mode=fast --silent
}

[ "${POD##*-}" = 0 ] || refuse "Run this in pod 0."
[ ! -d "$PGDATA" ] || refuse "This server has data, which is never replaced."
if [ $# -eq 0 ]; then
  source=$(best_replica)
else
  source=$(grep "^$1\." /config/replicas) || refuse "$1 is not a replica of this cluster."
fi
case $(describe_replica "$source") in
  data*) echo "Copying ${source%%.*}." ;;
  *) refuse "${source%%.*} has no data to give." ;;
esac

# An attempt that was cut off may have left its server running.
stop_copy 2>/dev/null || true
trap 'stop_copy 2>/dev/null || true' EXIT
copy_server "$source" "$copy"
# A copy of a replica may end before the last changes, so it streams those before it is promoted. The promotion starts a
# new timeline, by which each replica tells whether it can follow.
rm -rf "$sockets"
mkdir "$sockets"
pg_ctl start --pgdata="$copy" --log="$sockets/log" --timeout=86400 --silent --options="-c listen_addresses= -c port=5432 \
  -c unix_socket_directories=$sockets -c hba_file=/config/pg_hba.conf $(replica_options "$copy")" ||
  refuse "$(cat "$sockets/log")"
while true; do
  goal=$(ask "$source" 'SELECT pg_last_wal_replay_lsn()')
  reached=$(ask "$sockets" "SELECT pg_last_wal_replay_lsn() >= '$goal'")
  [ "$reached" != t ] || break
  sleep 1
done
pg_ctl promote --pgdata="$copy" --timeout=86400 --silent
ask "$sockets" 'ALTER SYSTEM RESET primary_conninfo'
stop_copy
mv "$copy" "$PGDATA"
echo "The primary starts with the data of ${source%%.*}."
