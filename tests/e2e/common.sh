# shellcheck shell=bash
# What the scenarios share. Each sets `namespace`, where its resources are.
export image=localhost/workload:17

k() {
  kubectl --namespace "${namespace:?}" "$@"
}

ready() {
  k wait --for condition=Ready --timeout 300s "$@"
}

# Runs a command until it prints the expected text.
expect() {
  local expected=$1 actual
  shift
  for _ in {1..120}; do
    actual=$("$@" 2>&1) && [[ $actual == "$expected" ]] && return
    sleep 1
  done
  echo "Expected '$expected' from '$*', but got '$actual'." >&2
  return 1
}

secret() {
  k get secret "$1" -o "jsonpath={.data.$2}" | base64 -d
}
