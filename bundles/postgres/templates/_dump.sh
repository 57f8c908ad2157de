#!/bin/sh
# Usage: LABEL [KEEP]. Dumps the database, and then removes all but the newest KEEP dumps with that label.
# Its result is the name and the size of the file.
set -eu
cd /backups
name=$(date -u +%Y%m%dT%H%M%SZ)-$1.dump
trap 'rm -f "$name.partial"' EXIT
pg_dump --format=custom --file="$name.partial"
mv "$name.partial" "$name"
echo "wrote $name"
printf '{"file": "%s", "bytes": %s}' "$name" "$(wc -c <"$name")" >/dev/termination-log
if [ $# -eq 2 ]; then
  printf '%s\n' ./*-"$1".dump | sort -r | tail -n +$(($2 + 1)) | while read -r old; do rm "$old"; done
fi
