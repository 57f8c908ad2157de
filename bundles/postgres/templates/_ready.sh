#!/bin/sh
# The readiness probe. A replica is ready if it streams, and has all that the primary had a minute ago.
set -eu
# shellcheck source-path=SCRIPTDIR source=_common.sh
. /config/common.sh
now=$(date +%s)

not_ready() {
  echo "$1"
  exit 1
}

# Usage: FILE SECONDS. Succeeds if the file holds a time that is no longer ago than that.
recent() {
  [ -s "$1" ] && [ $((now - $(cat "$1"))) -le "$2" ]
}

replayed() {
  [ "$(ask /tmp "SELECT pg_last_wal_replay_lsn() >= '$1'")" = t ]
}

[ -d "$PGDATA" ] || not_ready "This server has no data yet. Its log says what it waits for."
pg_isready --host=127.0.0.1 --username=postgres >/dev/null || not_ready "PostgreSQL does not accept connections."
[ "${POD##*-}" != 0 ] || exit 0
[ ! -e "$PGDATA.ahead" ] || not_ready "This replica has data that the primary lacks."

if ! answer=$(ask "$PRIMARY" 'SELECT pg_current_wal_flush_lsn()' 2>&1); then
  case $answer in
    # The primary is down, so a replica that was up to date still is. The note is on the volume and outlasts a restart,
    # or a rollout that is to mend the primary would stop at the first replica.
    *'Connection refused'* | *'the database system is'*)
      recent /tmp/caught-up 60 || recent "$PGDATA.outage" 600 ||
        not_ready "The primary is down, and this replica is not known to be up to date."
      echo "$now" >"$PGDATA.outage"
      ;;
    *) recent /tmp/caught-up 60 || recent "$PGDATA.outage" 60 || not_ready "The primary cannot be asked: $answer" ;;
  esac
  exit 0
fi
position=$(printf '%s\n' "$answer" | tail -n 1)
rm -f "$PGDATA.outage"

if [ "$(ask /tmp 'SELECT status FROM pg_stat_wal_receiver')" != streaming ]; then
  rm -f /tmp/caught-up /tmp/goal
  not_ready "This replica does not stream from the primary."
fi
# A busy primary is always a little ahead. So its position is noted as a goal, with the time, for a later probe.
if replayed "$position"; then
  echo "$now" >/tmp/caught-up
  rm -f /tmp/goal
elif [ -s /tmp/goal ] && read -r goal noted </tmp/goal && replayed "$goal"; then
  echo "$noted" >/tmp/caught-up
  rm /tmp/goal
fi
[ -s /tmp/goal ] || echo "$position $now" >/tmp/goal
recent /tmp/caught-up 60 || not_ready "This replica is still catching up with the primary."
