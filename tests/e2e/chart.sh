#!/usr/bin/env bash
# Real Helm installs, upgrades and uninstalls the charts of chart-project.sh, on the cluster in $KUBECONFIG.
set -euo pipefail
namespace=shop-e2e
# shellcheck source=tests/e2e/common.sh
source tests/e2e/common.sh
cd "$WORK/shop"

helm() {
  command helm --namespace shop-system "$@"
}

# Usage: NUMBER FLAG...
release() {
  helm upgrade shop "./chart-$1" --install --create-namespace --wait --timeout 180s --values values.yaml "${@:2}" >/dev/null
}

sql() {
  k exec deployment/orders -- psql "$(secret orders url)?connect_timeout=4" -qtAc "$1"
}

# The UIDs of all that must outlast the operator.
identities() {
  k get shopdatabases,shops,pvc,secrets,pods -o 'jsonpath={..metadata.uid}'
}

explain() {
  k get shops,shopdatabases,pods,pvc,events -o wide
  kubectl --namespace shop-system describe pods | tail -n 40
  kubectl --namespace shop-system logs --prefix --tail 40 --selector app.kubernetes.io/name=shop-operator
}
trap '(($? == 0)) || explain' EXIT

echo '== The chart installs an operator that is built FROM the base image, and that finds the API server through DNS'
cat >values.yaml <<EOF
replicas: 1
watchNamespaces: [$namespace]
env: {POSTGRES_IMAGE: "${image%:*}", KUBERNETES_SERVICE_HOST: kubernetes.default.svc}
EOF
kubectl create namespace "$namespace"
k create rolebinding owner --clusterrole admin --user owner
helm lint --strict ./chart-1 --values values.yaml
release 1
[[ $(kubectl --namespace shop-system logs deployment/shop-operator) == *'against https://kubernetes.default.svc'* ]]

echo "== A namespace's admin makes resources, and they turn Ready"
expect yes k auth can-i create shops --as owner
k create --as owner -f - <<EOF
apiVersion: shop.example.com/v1
kind: Shop
metadata: {name: hello}
spec: {image: "$image"}
---
apiVersion: shop.example.com/v1
kind: ShopDatabase
metadata: {name: orders}
EOF
ready shop/hello shopdatabase/orders
expect 1 sql 'SELECT 1'
sql "CREATE TABLE notes AS SELECT 'kept' AS note"
before=$(identities)

echo '== An upgrade brings the new CRD, and refuses other shards while the old ones run'
[[ $(release 2 --set shards=2 2>&1) == *'upgrade once with replicas=0'* ]]
release 2 --set replicas=0
release 2 --set shards=2
k patch shopdatabase orders --type merge -p '{"spec": {"owner": "shop"}}'
expect 'shop 2' k get shopdatabase orders -o 'jsonpath={.spec.owner} {.status.observedGeneration}'
ready shop/hello shopdatabase/orders

echo '== An uninstall leaves the resources and their data, and a new install takes them up'
helm uninstall shop --wait
expect '' kubectl --namespace shop-system get deployments,pods -o name
expect kept sql 'SELECT note FROM notes'
k delete service orders
release 2
expect kept sql 'SELECT note FROM notes'
[[ $(identities) == "$before" ]]

k delete shops,shopdatabases --all --timeout 120s
helm uninstall shop
kubectl delete namespace "$namespace" shop-system --wait=false
kubectl delete -f crds --wait=false
echo 'The scenario of the chart passed.'
