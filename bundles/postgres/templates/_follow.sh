#!/bin/sh
# Runs beside a replica, and steps in when PostgreSQL alone would never catch up with the primary.
# Any query may fail, since either server may be down. That only ends the round.
set -u
# shellcheck source-path=SCRIPTDIR source=_common.sh
. /config/common.sh
said=
last_position=
retry_delay=1

say() {
  [ "$1" = "$said" ] || echo "$1"
  said=$1
}

restart() {
  touch /tmp/restart
  pg_ctl stop --mode=fast --no-wait --silent
  exit 0
}

# PostgreSQL pauses the replay when the primary raises a limit above the replica's.
restart_for_limits() {
  for limit in $(primary_limits "$PGDATA"); do
    running=$(ask /tmp "SHOW ${limit%=*}") || return
    if [ "$running" -lt "${limit#*=}" ]; then
      say "Restarting, because the primary has $limit."
      restart
    fi
  done
}

# Usage: SYSTEM TIMELINE BYTES. Prints how the primary's history relates to a replica that has replayed so far.
compare_with_primary() {
  ask "$PRIMARY" "
    WITH wal AS (SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8) AS timeline, '0/0'::pg_lsn + $3 AS replayed),
    history AS (SELECT pg_read_file('pg_wal/' || timeline || '.history', 0, 1000000, true) AS forks FROM wal),
    branch AS (SELECT (regexp_match(forks, '^$2\s+(\S+)', 'n'))[1]::pg_lsn AS fork FROM history)
    SELECT CASE WHEN system_identifier <> $1 THEN 'unrelated'
                WHEN timeline = upper(lpad(to_hex($2), 8, '0'))
                THEN CASE WHEN replayed <= pg_current_wal_flush_lsn() THEN 'behind' ELSE 'ahead' END
                WHEN replayed < fork THEN 'behind'
                WHEN replayed = fork THEN 'continued'
                ELSE 'forked' END
    FROM pg_control_system(), wal, branch" 2>/dev/null
}

# Usage: RELATION. Succeeds if the primary has all that the replica has.
has_all() {
  [ "$1" = behind ] || [ "$1" = continued ]
}

# Usage: FOLDER. Prints the number that initdb drew, which all copies share.
system_of() {
  LC_ALL=C pg_controldata "$1" | sed -n 's/^Database system identifier: *//p'
}

# Usage: LSN. Succeeds if the primary has removed the WAL that follows this position.
wal_is_gone() {
  [ "$(ask "$PRIMARY" "
    SELECT min(substr(name, 9) COLLATE \"C\") > substr(pg_walfile_name('$1'::pg_lsn + 1), 9)
    FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}\$'")" = t ]
}

# Usage: SYSTEM TIMELINE BYTES. The old data stays, and pod 0 can be recovered from it, until the new copy is complete.
copy_afresh() {
  echo "The primary no longer has the WAL that this replica needs. Copying it afresh."
  # The primary may have been replaced since it was asked, so the copy is checked and the primary is asked again.
  if copy_server "$PRIMARY" "$PGDATA.new" && [ "$(system_of "$PGDATA.new")" = "$1" ] &&
    has_all "$(compare_with_primary "$@")" && mv "$PGDATA.new" "$PGDATA.fresh"; then
    restart
  fi
  rm -rf "$PGDATA.new"
  echo "The copy failed, so the old data stays. The volume needs room for both."
  sleep "$retry_delay"
  [ "$retry_delay" -ge 256 ] || retry_delay=$((retry_delay * 2))
}

# Usage: LSN. For a replica that has received nothing beyond this position for a whole round.
mend() {
  pg_isready --quiet --host="$PRIMARY" --username=postgres || return
  replica=$(describe_replica /tmp) || return
  # shellcheck disable=SC2086
  set -- "$1" ${replica#data}
  relation=$(compare_with_primary "$2" "$3" "$4") || return
  # A primary that went back in time soon passes this position again, and its WAL would then overwrite the replica's.
  # So the replica stops following it, until there is a primary that starts exactly where the replica ends.
  if [ "$relation" = ahead ] && [ ! -e "$PGDATA.ahead" ]; then
    touch "$PGDATA.ahead" && restart
  elif [ "$relation" = continued ] && [ -e "$PGDATA.ahead" ]; then
    rm "$PGDATA.ahead" && restart
  elif ! has_all "$relation" || [ -e "$PGDATA.ahead" ]; then
    say "This replica has data that the primary lacks. It keeps that data, and will not be ready."
  elif wal_is_gone "$1"; then
    copy_afresh "$2" "$3" "$4"
  fi
}

while sleep 2; do
  state=$(ask /tmp "
    SELECT CASE WHEN pg_is_wal_replay_paused() THEN 'paused'
                WHEN EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming') THEN 'streaming'
                ELSE 'stopped' END,
           greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn())" 2>/dev/null) || continue
  position=${state#* }
  case $state in
    paused*) restart_for_limits ;;
    stopped*) [ "$position" != "$last_position" ] || mend "$position" ;;
  esac
  last_position=$position
done
