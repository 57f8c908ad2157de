#!/usr/bin/env bash
# The operator's real image with deploy/ and its RBAC, and real workloads, on the cluster in $KUBECONFIG.
set -euo pipefail
namespace=yop-e2e
# shellcheck source=tests/e2e/common.sh
source tests/e2e/common.sh

# Usage: CLUSTER USER HOST SQL. Without a timeout, connecting to a pod that has just gone can hang for a minute.
sql() {
  k exec client -- psql "postgresql://$2:$(secret "$1-passwords" "$2")@$3/app?connect_timeout=4" -qtAc "$4"
}

authority() {
  k get configmap main-ca -o 'jsonpath={.data.ca\.crt}'
}

has_other_authority() {
  [[ $(authority) != "$1" ]] && echo yes
}

# Usage: HOST. Prints "t" if a client that trusts only the current authority gets a connection with TLS.
over_tls() {
  authority | k exec -i client -- sh -c 'cat >/dev/shm/ca.crt'
  k exec client -- psql -tAc 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()' \
    "postgresql://app:$(secret main-passwords app)@$1/app?sslmode=verify-full&sslrootcert=/dev/shm/ca.crt"
}

# Usage: SQL... Runs these on the primary, as its superuser.
administer() {
  k exec main-0 -- psql --host /tmp --username postgres --dbname app -qtA -v ON_ERROR_STOP=1 "${@/#/--command=}"
}

# Usage: POD TEXT. Prints "yes" if the pod's log has the text.
logged() {
  [[ $(k logs "$1") == *"$2"* ]] && echo yes
}

# Usage: POD TEXT. Prints "yes" if the pod has failed its probe with the text.
probed() {
  [[ $(k get events --field-selector "involvedObject.name=$1" -o 'jsonpath={..message}') == *"$2"* ]] && echo yes
}

readiness() {
  k get "$1" -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}'
}

leader() {
  kubectl --namespace yop-system get lease yop -o 'jsonpath={.spec.holderIdentity}' | cut -d_ -f1
}

# Usage: OPERATIONS. Gives the operator a watches.yaml that paces WebApps, and patches their Deployments in this way.
release() {
  local keys="  rollout: [{maxUnavailable: 1}]\n  patches: [{target: {kind: Deployment}, patch: [$1]}]"
  sed "\|bundle: bundles/webapp|a\\$keys" watches.yaml >"$WORK/release/watches.yaml"
  kubectl apply -k "$WORK/release" >/dev/null
}

explain() {
  k get webapps,caches,databases,postgresclusters,postgresbackups,pods,jobs,pvc,events -o wide
  k logs --prefix --tail 20 --selector app.kubernetes.io/name
  kubectl --namespace yop-system describe pods | tail -n 40
  kubectl --namespace yop-system logs --prefix --tail 40 --selector app.kubernetes.io/name=yop
}
trap '(($? == 0)) || explain' EXIT

echo "== The operator starts from deploy/, with only flags for arguments, as the Helm operator's Deployment has"
kubectl apply --server-side -f crds
mkdir "$WORK/site"
cp -r deploy "$WORK/site/base"
cat >"$WORK/site/kustomization.yaml" <<EOF
resources: [base]
patches:
  - target: {kind: Deployment}
    patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/env", "value": [{"name": "POSTGRES_IMAGE", "value": "${image%:*}"}]},
      {"op": "remove", "path": "/spec/template/spec/containers/0/args/0"}]'
EOF
mkdir "$WORK/release"
cat >"$WORK/release/kustomization.yaml" <<EOF
resources: [../site]
configMapGenerator: [{name: watches, namespace: yop-system, files: [watches.yaml]}]
patches:
  - target: {kind: Deployment}
    patch: '[{"op": "add", "path": "/spec/template/spec/volumes", "value": [{"name": "watches", "configMap": {"name": "watches"}}]},
      {"op": "add", "path": "/spec/template/spec/containers/0/volumeMounts",
        "value": [{"name": "watches", "mountPath": "/project/watches.yaml", "subPath": "watches.yaml"}]}]'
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
spec: {replicas: 2, tls: true, backup: {storageSize: 1Gi}, settingsFrom: settings}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {work_mem: 9MB}
---
apiVersion: data.example.com/v1
kind: Database
metadata: {name: small}
---
apiVersion: data.example.com/v1
kind: Cache
metadata: {name: hot}
spec: {image: "$image"}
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

echo "== A Cache is Ready once its chart's hook has logged in, and a change runs the hook again"
checks() {
  k get events --field-selector involvedObject.name=cache-hot-check,reason=Completed -o name | wc -l
}
valkey() {
  k exec client -- env REDISCLI_AUTH="$(secret cache-hot password)" timeout 3 valkey-cli -h cache-hot "$@"
}
ready cache/hot
expect 1 checks
expect PONG valkey ping
k exec client -- sh -c 'valkey-cli -h cache-hot ping 2>&1 | grep NOAUTH'
k patch cache hot --type merge -p '{"spec": {"memory": 32}}'
expect 2 checks
expect $'maxmemory\n33554432' valkey config get maxmemory

echo '== A row that is written to the primary is read from the replica'
ready postgrescluster/main
expect 9MB sql main app main-rw 'SHOW work_mem'
sql main app main-rw "CREATE TABLE notes (note text); INSERT INTO notes VALUES ('kept')"
expect 'kept|t' sql main reader main-1.main-pods 'SELECT note, pg_is_in_recovery() FROM notes'
expect on sql main reader main-ro 'SHOW transaction_read_only'

echo '== A client that trusts the authority connects over TLS, to the primary and to the replica'
servers=$(k get pods main-0 main-1 -o 'jsonpath={..metadata.uid}')
expect t over_tls main-rw
expect t over_tls main-1.main-pods.yop-e2e.svc

echo '== A server takes a new certificate while it runs'
old=$(authority)
k patch secret main-postgrescluster-certificates -p '{"stringData": {"yop.certificates": "{}"}}'
expect yes has_other_authority "$old"
ready postgrescluster/main
k annotate pod main-0 look=again # The kubelet would take a minute to update the volume.
expect t over_tls main-rw

echo '== A rotation changes the password of app, and restarts no server'
old=$(secret main-passwords app)
k patch postgrescluster main --type merge -p '{"spec": {"passwordRotation": "first"}}'
expect 1 k get job main-rotate -o 'jsonpath={.status.succeeded}'
[[ $(secret main-passwords app) != "$old" && $(sql main app main-rw 'SELECT current_user') == app ]]
k exec client -- sh -c "psql postgresql://app:$old@main-rw/app -c 'SELECT 1' 2>&1 | grep 'authentication failed'"
[[ $(k get pods main-0 main-1 -o 'jsonpath={..metadata.uid}') == "$servers" ]]

echo '== A PostgresBackup reports its file and its size, and a new cluster starts from it'
k apply -f - <<EOF
apiVersion: data.example.com/v1
kind: PostgresBackup
metadata: {name: first}
spec: {cluster: main, storageSize: 1Gi}
---
apiVersion: data.example.com/v1
kind: PostgresCluster
metadata: {name: copy}
spec: {restore: {backup: first}}
EOF
expect first k get postgresbackup first -o 'jsonpath={.metadata.annotations.yop\.dev/finished}'
[[ $(k get postgresbackup first -o 'jsonpath={.status.file} {.status.bytes}') =~ ^[0-9TZ]+-first\.dump\ [1-9][0-9]{2,}$ ]]
# That cluster starts while the next steps run, and is checked at the end.

echo '== Lowering the limits that a replica needs as high as its primary rolls both servers'
k patch configmap settings --type merge -p '{"data": {
  "max_connections": "40", "max_locks_per_transaction": "32", "max_wal_senders": "5", "max_worker_processes": "4"}}'
expect 40 sql main app main-rw 'SHOW max_connections'
ready pod/main-0 pod/main-1 postgrescluster/main

echo '== A replica that has missed too much WAL is not ready until it has copied the primary afresh'
kubectl cordon --selector kubernetes.io/hostname
k delete pod main-1
sql main app main-rw "CREATE TABLE missed AS SELECT 'missed' AS note"
# Each switch ends a file of 16 MB, and the checkpoint removes all but the last 256 MB.
switches=()
for _ in {1..20}; do switches+=('SELECT pg_current_xact_id()' 'SELECT pg_switch_wal()'); done
# Locking the replica out holds the copy back, so that the time before it can be seen.
administer "${switches[@]}" CHECKPOINT 'ALTER ROLE replicator NOLOGIN' >/dev/null
kubectl uncordon --selector kubernetes.io/hostname
expect yes probed main-1 'does not stream'
expect yes logged main-1 'The copy failed'
expect kept sql main reader main-1.main-pods 'SELECT note FROM notes'
[[ $(readiness pod/main-1) == False && $(readiness postgrescluster/main) == False ]]
administer 'ALTER ROLE replicator LOGIN'
ready pod/main-1
[[ $(sql main reader main-1.main-pods 'SELECT note FROM missed') == missed ]]

echo '== A primary that has lost its volume refuses to start empty, and is recovered from the replica'
k delete pvc data-main-0 --wait=false
k delete pod main-0
expect yes logged main-0 'Refusing to make an empty primary'
[[ $(readiness pod/main-0) == False ]]
expect False readiness postgrescluster/main
expect kept sql main reader main-ro 'SELECT note FROM notes'
# This is the way back that docs/bundles.md gives.
k exec main-0 -- sh /config/recover.sh
ready postgrescluster/main
expect missed sql main app main-rw 'SELECT note FROM missed'
sql main app main-rw "UPDATE missed SET note = 'recovered'"
expect recovered sql main reader main-1.main-pods 'SELECT note FROM missed'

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

echo '== A release reaches real pods one WebApp at a time, halts where it breaks one, and is taken back'
for name in a b; do
  k get webapp web -o json | sed "s/\"name\": \"web\"/\"name\": \"$name\"/" | k create -f -
done
ready webapp/a webapp/b webapp/web
release '{op: add, path: /spec/template/metadata/annotations/release, value: good}'
expect 'good good good' k get deployments a b web -o 'jsonpath={..template.metadata.annotations.release}'
ready webapp/a webapp/b webapp/web
# Each new pod was ready before the next was made.
pods=$(k get pods --selector app.kubernetes.io/name=webapp -o "jsonpath={range .items[?(@.metadata.annotations.release)]}{.metadata.creationTimestamp}{'\n'}{.status.conditions[?(@.type=='Ready')].lastTransitionTime}{'\n'}{end}")
[[ $(wc -l <<<"$pods") == 6 && $pods == "$(sort <<<"$pods")" ]]
others=$(k get deployments b web -o 'jsonpath={..metadata.generation}')
release '{op: add, path: /spec/template/spec/containers/0/command, value: [missing]}, {op: add, path: /spec/progressDeadlineSeconds, value: 5}'
expect 'RolloutHalted RolloutHalted' k get webapps b web -o 'jsonpath={..conditions[?(@.type=="Held")].reason}'
[[ $(yopctl status webapp -n yop-e2e) == *'has halted, as a has failed'* ]]
release '{op: add, path: /spec/template/metadata/annotations/release, value: good}'
ready webapp/a
[[ $(k get deployments b web -o 'jsonpath={..metadata.generation}') == "$others" ]]

echo '== Both restored clusters have the data'
ready postgrescluster/again
expect kept sql again app again-rw 'SELECT note FROM notes'
ready postgrescluster/copy
expect kept sql copy app copy-rw 'SELECT note FROM notes'

echo '== A Namespace with the label gets its baseline'
kubectl label namespace yop-e2e platform.example.com/baseline=true
expect $'networkpolicy.networking.k8s.io/baseline\nlimitrange/baseline' k get networkpolicy/baseline limitrange/baseline -o name

echo '== It uninstalls with no finalizer left behind'
kubectl delete namespace yop-e2e --timeout 300s
kubectl delete -k "$WORK/site" --wait=false
echo 'The scenario of deploy/ passed.'
