#!/usr/bin/env bash
# Writes localhost/workload:17, an image with busybox, PostgreSQL and Valkey. It serves as every workload.
set -euo pipefail
root=$WORK/workload
mkdir -p "$root"/{bin,etc,opt,tmp}
cp -a "$TOOLS/postgres" "$root/opt/"
rm -rf "$root"/opt/postgres/{include,conda-meta,share/doc,share/man,lib/*.a}
cp "$(command -v busybox)" "$root/bin/"
busybox --list | grep -vx busybox | while read -r applet; do ln -s busybox "$root/bin/$applet"; done
# conda's packages bring every library but the C library.
ldd "$TOOLS"/postgres/bin/{postgres,psql,initdb,valkey-server,valkey-cli} | grep -o '/[^ ]*\.so[^ ]*' | grep -v "^$TOOLS" | sort -u | xargs cp --parents -L -t "$root"
echo 'postgres:x:999:999::/tmp:/bin/sh' >"$root/etc/passwd"
chmod -R a+rX "$root"

cd "$WORK"
tar -C "$root" -cf layer.tar .
architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
printf '{"architecture":"%s","os":"linux","config":{"Env":["PATH=%s:/bin"],"Cmd":["sleep","infinity"]},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
  "$architecture" /opt/postgres/bin "$(sha256sum <layer.tar | cut -c-64)" >config.json
printf '[{"RepoTags":["localhost/workload:17"],"Config":"config.json","Layers":["layer.tar"]}]' >manifest.json
tar -cf "$1" manifest.json config.json layer.tar
