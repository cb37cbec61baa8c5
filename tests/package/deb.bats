#!/usr/bin/env bats
# The Debian package, $PROFD_DEB, as a file. tests/vm installs it.

load ../system/harness

@test "lintian finds nothing to warn of" {
	lintian --allow-root --fail-on error,warning "$PROFD_DEB" \
		"${PROFD_DEB%/*}"/profd-dbgsym_*.deb
}

@test "the package has the programs' version, and needs no library from the checkout" {
	dpkg-deb --extract "$PROFD_DEB" root
	local version
	version=$(dpkg-deb --field "$PROFD_DEB" Version)
	[[ $(root/usr/sbin/profd --version) == "profd $version"* ]]
	[[ $(root/usr/bin/profctl --version) == "profctl $version"* ]]
	[[ $(root/usr/sbin/profd-push --version) == "profd-push $version" ]]
	readelf --dynamic root/usr/sbin/profd{,-push} root/usr/bin/profctl >dynamic
	run -1 grep -E 'RPATH|RUNPATH' dynamic
}

@test "the units run only what the package or an essential one has" {
	dpkg-deb --extract "$PROFD_DEB" root
	local programs program owner
	programs=$(sed -nE 's/^Exec[A-Za-z]*=[-+!:@]*([^ ]+).*/\1/p' root/lib/systemd/system/*.service)
	[[ $programs == */profd-push* ]]
	for program in $programs; do
		[[ ! -x root$program ]] || continue
		owner=$(dpkg-query --search "$program" "/usr$program" 2>/dev/null | sed -n '/^diversion/!s/:.*//p')
		[[ $(dpkg-query --show --showformat '${Essential}' "$owner") == yes ]] ||
			fail "$program is in '$owner', which may not be installed"
	done
}
