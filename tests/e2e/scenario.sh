#!/usr/bin/env bash
# The operator's real image with deploy/ and its RBAC, and real workloads, on the cluster in $KUBECONFIG.
set -euo pipefail
image=localhost/workload:17

k() {
  kubectl --namespace yop-e2e "$@"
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

# Usage: CLUSTER USER HOST SQL
sql() {
  k exec client -- psql "postgresql://$2:$(secret "$1-passwords" "$2")@$3/app" -qtAc "$4"
}

leader() {
  kubectl --namespace yop-system get lease yop -o 'jsonpath={.spec.holderIdentity}' | cut -d_ -f1
}

explain() {
  k get webapps,databases,postgresclusters,pods,jobs,pvc,events -o wide
  k logs --prefix --tail 20 --selector app.kubernetes.io/name
  kubectl --namespace yop-system describe pods | tail -n 40
  kubectl --namespace yop-system logs --prefix --tail 40 --selector app.kubernetes.io/name=yop
}
trap '(($? == 0)) || explain' EXIT

echo '== The operator starts from deploy/'
kubectl apply --server-side -f crds
mkdir "$WORK/site"
cp -r deploy "$WORK/site/base"
cat >"$WORK/site/kustomization.yaml" <<EOF
resources: [base]
patches:
  - target: {kind: Deployment}
    patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/env", "value": [{"name": "POSTGRES_IMAGE", "value": "${image%:*}"}]}]'
EOF
kubectl apply -k "$WORK/site"
kubectl --namespace yop-system rollout status deployment/yop --timeout 180s
kubectl create namespace yop-e2e
kubectl label namespace yop-e2e pod-security.kubernetes.io/enforce=restricted

k apply -f - <<EOF
apiVersion: apps.example.com/v1
kind: WebApp
metadata: {name: web}
spec:
  image: $image
  args: [sh, -c, 'echo "\$GREETING" >/tmp/index.html; trap exit TERM; httpd -f -p 8080 -h /tmp & wait']
  config: {GREETING: hello}
---
apiVersion: data.example.com/v1
kind: PostgresCluster
metadata: {name: main}
spec: {replicas: 2, backup: {storageSize: 1Gi}, settingsFrom: settings}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {work_mem: 9MB}
---
apiVersion: data.example.com/v1
kind: Database
metadata: {name: small}
EOF
expect serviceaccount/default k get serviceaccount default -o name
k apply -f - <<EOF
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  terminationGracePeriodSeconds: 0
  securityContext: {runAsNonRoot: true, runAsUser: 999, seccompProfile: {type: RuntimeDefault}}
  containers:
    - {name: client, image: "$image", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
EOF

echo '== A WebApp answers through its Service, and a change of config rolls it'
ready pod/client webapp/web
page() {
  k exec client -- timeout 3 wget -qO- http://web.yop-e2e.svc.cluster.local
}
expect hello page
k patch webapp web --type merge -p '{"spec": {"config": {"GREETING": "changed"}}}'
expect changed page

echo '== A Database accepts its generated password and no other'
ready database/small
expect app k exec client -- psql "$(secret small url)" -tAc 'SELECT current_user'
k exec client -- sh -c 'psql postgresql://app:wrong@small/app -c "SELECT 1" 2>&1 | grep "authentication failed"'

echo '== A row that is written to the primary is read from the replica'
ready postgrescluster/main
expect 9MB sql main app main-rw 'SHOW work_mem'
sql main app main-rw "CREATE TABLE notes (note text); INSERT INTO notes VALUES ('kept')"
expect 'kept|t' sql main reader main-1.main-pods 'SELECT note, pg_is_in_recovery() FROM notes'
expect on sql main reader main-ro 'SHOW transaction_read_only'

echo '== With the leader killed, the other replica carries on'
old=$(leader)
standby=$(kubectl --namespace yop-system get pods -o name | grep -vx "pod/$old")
# The old pod's successor would race the standby for the lease, so it is kept from being made.
kubectl --namespace yop-system create quota one --hard pods=1
expect 2 kubectl --namespace yop-system get quota one -o 'jsonpath={.status.used.pods}'
kubectl --namespace yop-system delete pod "$old" --grace-period 0 --force
k delete service web
expect "${standby#pod/}" leader
expect changed page
kubectl --namespace yop-system delete quota one

echo '== Deleting the cluster takes a last backup, and a new cluster is restored from it'
k delete postgrescluster main --timeout 300s
k apply -f - <<EOF
apiVersion: data.example.com/v1
kind: PostgresCluster
metadata: {name: again}
spec: {restore: {claimName: main-backups}}
EOF
ready postgrescluster/again
expect kept sql again app again-rw 'SELECT note FROM notes'

echo '== It uninstalls with no finalizer left behind'
kubectl delete namespace yop-e2e --timeout 300s
kubectl delete -k "$WORK/site" --wait=false
echo 'The end-to-end scenario passed.'
