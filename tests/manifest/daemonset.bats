#!/usr/bin/env bats
# packaging/daemonset.yaml, given to a real API server and its controllers. No kubelet runs the pods.

bats_require_minimum_version 1.5.0

MANIFEST=$BATS_TEST_DIRNAME/../../packaging/daemonset.yaml
PATH=$BATS_TEST_DIRNAME/../../.deps/kubernetes/bin:$PATH

# eventually COMMAND...
eventually() {
	local deadline=$((SECONDS + 90))
	while ((SECONDS < deadline)); do
		"$@" >/dev/null 2>&1 && return
		sleep 0.5
	done
	"$@"
}

# serve PROGRAM ARGUMENT...
serve() {
	"$@" >"$1.log" 2>&1 3>&- &
	echo $! >>pids
}

setup_file() {
	local store peer api token
	command -v kube-apiserver || { echo "There is no kube-apiserver: run 'make deps check-manifest'." && false; }
	cd "$BATS_FILE_TMPDIR" || return
	export KUBECONFIG=$PWD/kubeconfig KUBECACHEDIR=$PWD/cache
	read -r store peer api < <(python3 -c 'import socket
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]
print(*("127.0.0.1:%d" % s.getsockname()[1] for s in sockets))')
	token=$(openssl rand -hex 16)
	echo "$token,admin,admin,system:masters" >tokens
	openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out certificate
	kubectl config set-cluster test --server "https://$api" --certificate-authority certificate
	kubectl config set-credentials admin --token "$token"
	kubectl config set-context test --cluster test --user admin
	kubectl config use-context test

	serve etcd --data-dir etcd --listen-client-urls "http://$store" --advertise-client-urls "http://$store" \
		--listen-peer-urls "http://$peer" --initial-advertise-peer-urls "http://$peer" --initial-cluster "default=http://$peer"
	# With no --allow-privileged, so a privileged container would be refused.
	serve kube-apiserver --etcd-servers "http://$store" --bind-address 127.0.0.1 --secure-port "${api#*:}" \
		--advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
		--tls-cert-file certificate --tls-private-key-file key --token-auth-file tokens --authorization-mode RBAC \
		--service-account-issuer test --service-account-key-file key --service-account-signing-key-file key
	eventually kubectl get --raw /readyz || { tail ./*.log && false; }
	serve kube-controller-manager --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false \
		--controllers daemonset-controller,serviceaccount-controller
	kubectl apply --validate=strict --warnings-as-errors -f "$MANIFEST"
}

teardown_file() {
	[[ ! -e $BATS_FILE_TMPDIR/pids ]] || xargs kill -KILL <"$BATS_FILE_TMPDIR/pids"
}

# add_node NAME SYSTEM
add_node() {
	jq -n --arg name "$1" --arg system "$2" '{apiVersion: "v1", kind: "Node",
		metadata: {name: $name, labels: {"kubernetes.io/os": $system}},
		spec: {taints: [{key: "dedicated", effect: "NoSchedule"}]}}' | kubectl create -f -
}

has_pods_for() {
	[[ $(kubectl get pods -n profd -o json | jq -r '[.items[].spec.affinity | .. | .values? // empty | .[]] | sort | join(" ")') == "$*" ]]
}

@test "each Linux node gets a pod, even a tainted one, and the pod gets no token" {
	add_node other windows
	add_node one linux
	add_node two linux
	eventually has_pods_for one two
	kubectl get pods -n profd -o json | jq -e 'all(.items[].spec; .hostPID and all(.volumes[]; .projected == null))'
}

@test "the namespace's label is what admits the pod" {
	local pod=$BATS_TEST_TMPDIR/pod
	kubectl get daemonset -n profd profd -o json |
		jq '{apiVersion: "v1", kind: "Pod", metadata: {name: "trial"}, spec: .spec.template.spec}' >"$pod"
	kubectl create namespace guarded
	kubectl label namespace guarded pod-security.kubernetes.io/enforce=baseline
	eventually kubectl get serviceaccount -n guarded default
	eventually kubectl create --dry-run=server -n profd -f "$pod"
	run -1 kubectl create --dry-run=server -n guarded -f "$pod"
	[[ $output == *'violates PodSecurity'*hostPID* ]]
}

@test "the server would have refused a misspelt field" {
	run -1 kubectl apply --validate=strict --dry-run=server -f <(sed s/hostPID:/hostPid:/ "$MANIFEST")
	[[ $output == *'unknown field'*hostPid* ]]
}
