# shellcheck shell=bash
# The programs that incidents are staged on.

need incidents bats:bats jq:jq python3 golang-go:go default-jdk-headless:javac libpq5 libxml2 libxslt1.1 \
	install_servers

# They are only unpacked, since installing them would start them on public addresses.
install_servers() {
	local folder=${private:?}/servers server work
	[[ ! -e $folder/usr/sbin/nginx ]] || return 0
	server=$(apt-cache depends postgresql | grep -om 1 'postgresql-[0-9]\+') || return
	work=$(mktemp -d)
	(
		cd "$work" && apt-get -qq -o APT::Sandbox::User=root download nginx "$server" "${server/-/-client-}" &&
			for package in *.deb; do dpkg-deb --extract "$package" root || exit; done
	) && rm -rf "$folder" && mkdir -p "$private" && mv "$work/root" "$folder"
	rm -r "$work"
	[[ -e $folder/usr/sbin/nginx ]]
}
