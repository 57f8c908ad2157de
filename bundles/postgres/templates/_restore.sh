#!/bin/sh
# Usage: FILE. Restores that dump, or with an empty FILE the newest, and never over existing tables.
set -eu
cd /backups
dump=${1:-$(printf '%s\n' *.dump | sort | tail -n 1)}
ask() {
  psql --no-psqlrc --tuples-only --no-align --command="$1"
}
note=$(ask "SELECT shobj_description(oid, 'pg_database') FROM pg_database WHERE datname = 'app'")
if [ "$note" = restored ]; then
  echo "this database was restored before"
  exit 0
fi
tables=$(ask 'SELECT count(*) FROM pg_stat_user_tables')
if [ "$tables" != 0 ]; then
  echo "the database already has tables, perhaps from the volumes of an earlier cluster of this name" >&2
  exit 1
fi
pg_restore --dbname=app --single-transaction "./$dump"
ask "COMMENT ON DATABASE app IS 'restored'"
echo "restored $dump"
