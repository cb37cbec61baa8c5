# shellcheck shell=bash disable=SC2154 # scripts/install-deps sources this
# What profd-push is built with, and the ClickHouse that `make check-fleet` runs.

# The same libcurl as Debian's libdebuginfod uses, unless another is there already.
pkg-config --exists libcurl 2>/dev/null || need build libcurl4-gnutls-dev
need 'fleet bench-fleet' curl:curl install_clickhouse
need fleet openssl:openssl

# Installing Debian's package would start a server, so it is only unpacked, with what it lacks here.
install_clickhouse() {
	local root=$private/clickhouse work needed
	[[ ! -e $root/usr/sbin/clickhouse-server ]] || return 0
	mapfile -t needed < <(apt-get --simulate install --no-install-recommends clickhouse-server |
		awk '$1 == "Inst" && $2 ~ /^lib/ { print $2 }')
	work=$(mktemp -d)
	(
		cd "$work" &&
			apt-get -qq -o APT::Sandbox::User=root download clickhouse-{server,common} "${needed[@]}" &&
			printf '%s\n' ./*.deb | xargs -I {} dpkg-deb --extract {} root
	) && rm -rf "$root" && mv "$work/root" "$root"
	rm -r "$work"
	[[ -e $root/usr/sbin/clickhouse-server ]]
}
