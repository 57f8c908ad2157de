#!/bin/sh
# Runs before each readiness probe, and has the server read its certificate again if that was renewed.
if ! cmp -s /tls/tls.crt /tmp/loaded.crt && cp /tls/tls.crt /tmp/loading.crt && pg_ctl reload --silent 2>/dev/null; then
  mv /tmp/loading.crt /tmp/loaded.crt
fi
