# shellcheck shell=bash
# For the DaemonSet: the control plane of `make check-manifest`, and what reads it for a guest.

need manifest bats:bats jq:jq openssl:openssl python3 install_kubernetes
# Elsewhere, the guest's builder has them.
! grep -qsx VERSION_CODENAME=trixie /etc/os-release || need vm apt-utils python3-yaml

install_kubernetes() {
	from_conda_forge kubernetes bin/kube-apiserver etcd kubernetes-client=1.34 kubernetes-server=1.34
}
