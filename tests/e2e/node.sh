#!/usr/bin/env bash
# Runs a command against a one-node cluster with real containers, Services, DNS and volumes.
# It must be the first process of new network, mount and PID namespaces, so that nothing reaches or outlasts them.
set -euo pipefail
[[ $$ == 1 ]] || { echo "Start this through tests/e2e/run.sh." >&2 && exit 2; }
unset {http,https}_proxy {HTTP,HTTPS}_PROXY
state=$WORK/node
address=10.250.0.1
export KUBECONFIG=$state/kubeconfig CONTAINERD_ADDRESS=/run/containerd/containerd.sock

start() {
  "$@" >"$state/$1.log" 2>&1 &
}

await() {
  local deadline=$((SECONDS + 120))
  while ((SECONDS < deadline)); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.2
  done
  tail -n 15 "$state"/*.log
  echo "Gave up waiting for: $*" >&2
  exit 1
}

isolate() {
  mkdir -p "$state"
  mount --make-rshared /
  for folder in /run/containerd /run/netns /var/lib/{kubelet,cni} /var/log/{pods,containers}; do
    mkdir -p "$folder"
    mount -t tmpfs none "$folder"
  done
  ip -batch - <<EOF
link set lo up
link add uplink type bridge
address add $address/24 dev uplink
link set uplink up
route add default dev uplink
EOF
}

control_plane() {
  local token
  token=$(head -c 24 /dev/urandom | base64)
  printf '%s,root,root,system:masters\n' "$token" >"$state/tokens"
  openssl ecparam -name prime256v1 -genkey -noout -out "$state/accounts.key"
  cat >"$KUBECONFIG" <<EOF
{apiVersion: v1, kind: Config, current-context: e2e,
 contexts: [{name: e2e, context: {cluster: e2e, user: e2e}}], users: [{name: e2e, user: {token: "$token"}}],
 clusters: [{name: e2e, cluster: {server: "https://$address:6443", certificate-authority: "$state/tls/apiserver.crt"}}]}
EOF
  start etcd --unsafe-no-fsync --data-dir "$state/etcd"
  start kube-apiserver --advertise-address "$address" --cert-dir "$state/tls" --etcd-servers http://127.0.0.1:2379 \
    --authorization-mode RBAC --token-auth-file "$state/tokens" --service-cluster-ip-range 10.251.0.0/16 \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement --service-account-issuer https://kubernetes.default.svc \
    --service-account-{,signing-}key-file="$state/accounts.key"
  await kubectl get --raw /readyz
  local common=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
  start kube-scheduler "${common[@]}"
  start kube-controller-manager "${common[@]}" --root-ca-file "$state/tls/apiserver.crt" --service-account-private-key-file "$state/accounts.key"
}

runtime() {
  mkdir "$state/networks"
  cat >"$state/networks/pods.conflist" <<EOF
{"name": "pods", "cniVersion": "0.4.0", "plugins": [{
  "type": "bridge", "isDefaultGateway": true, "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.252.0.0/24"}}]}
EOF
  cat >"$state/containerd.toml" <<EOF
version = 2
root = "$state/containerd"
[plugins."io.containerd.grpc.v1.cri"]
restrict_oom_score_adj = true
sandbox_image = "localhost/workload:17"
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "$state/networks"
EOF
  start containerd --config "$state/containerd.toml"
  await ctr version
  for image in "$WORK"/images/*.tar; do ctr --namespace k8s.io images import "$image"; done
}

node() {
  cat >"$state/kubelet.yaml" <<EOF
---
{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration,
 clusterDNS: [$address], clusterDomain: cluster.local, resolvConf: "", makeIPTablesUtilChains: false,
 cgroupDriver: cgroupfs, cgroupsPerQOS: false, enforceNodeAllocatable: [], failSwapOn: false,
 evictionHard: {imagefs.available: 0%, nodefs.available: 0%}, imageGCHighThresholdPercent: 100,
 authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}, authorization: {mode: AlwaysAllow}}
EOF
  cat >"$state/Corefile" <<EOF
cluster.local {
  kubernetes {
    kubeconfig $KUBECONFIG e2e
  }
}
EOF
  local common=(--kubeconfig "$KUBECONFIG" --hostname-override "$address")
  start kubelet "${common[@]}" --node-ip "$address" --config "$state/kubelet.yaml"
  start kube-proxy "${common[@]}" --masquerade-all --conntrack-{max-per-core,tcp-timeout-established,tcp-timeout-close-wait}=0
  start coredns -conf "$state/Corefile"
  # A volume is never used twice, so these must last for both scenarios.
  for number in {1..12}; do
    mkdir -m 777 "$state/volume-$number"
    echo "--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: volume-$number},
      spec: {accessModes: [ReadWriteOnce], capacity: {storage: 100Gi}, hostPath: {path: '$state/volume-$number'}}}" | sed 's/^--- /---\n/'
  done | kubectl apply -f - >/dev/null
  await kubectl wait --for condition=Ready "node/$address" --timeout 1s
}

isolate
control_plane
runtime
node
"$@"
