#!/bin/sh
# Usage: CHECK. Gives the user app the password in $PASSWORD, whose SHA-256 starts with CHECK. Open connections stay.
set -eu
# A node may still have the Secret as it was, and the Job would then succeed with the old password.
case $(printf '%s' "$PASSWORD" | sha256sum) in
  "$1"*) ;;
  *) echo "this node does not have the new password yet" >&2 && exit 1 ;;
esac
until pg_isready --quiet; do sleep 1; done
psql --no-psqlrc --quiet --set=ON_ERROR_STOP=1 <<SQL
SET log_statement = none;
SET log_min_error_statement = panic;
SET log_min_duration_statement = -1;
ALTER ROLE app PASSWORD '$(printf '%s' "$PASSWORD" | sed "s/'/''/g")';
SQL
echo "the user app has its new password"
