# shellcheck shell=bash
# The PHPs whose frames profd names.

need 'check bench' php-cli libfcgi-bin install_php_extras
need versions mmdebstrap debian-archive-keyring install_other_phps
need bench php-xml install_dokuwiki

# usage: unpack_packages FOLDER PACKAGE...
# Installing these would start servers, or bring many more.
unpack_packages() {
	local work
	work=$(mktemp -d)
	(
		cd "$work" && apt-get -qq -o APT::Sandbox::User=root download "${@:2}" &&
			for package in *.deb; do dpkg-deb --extract "$package" root || exit; done
	) && rm -rf "$1" && mv "$work/root" "$1"
	rm -r "$work"
	[[ -d $1 ]]
}

# FPM and the headers of Debian's own PHP.
install_php_extras() {
	local version
	version=$(/usr/bin/php -r 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;') || return
	[[ -e ${private:?}/phpdebian/usr/sbin/php-fpm$version ]] ||
		unpack_packages "$private/phpdebian" "php$version-fpm" "php$version-dev"
}

# Only Debian 13 has 8.4, which needs that release's libraries too.
install_other_phps() {
	from_each_release php php 7.4 8.0 8.1 8.5 || return
	local root=${private:?}/php8.4
	[[ ! -d $root/usr/include/php ]] || return 0
	rm -rf "$root"
	# shellcheck disable=SC2016
	mmdebstrap --quiet --variant=extract --include=php8.4-cli,php8.4-fpm --extract-hook='cd "$1" &&
		APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -qq -o APT::Sandbox::User=root download php8.4-dev &&
		dpkg-deb --extract php8.4-dev*.deb .' trixie "$root"
}

install_dokuwiki() {
	[[ -d ${private:?}/dokuwiki ]] ||
		unpack_packages "$private/dokuwiki" dokuwiki php-geshi php-phpseclib libphp-simplepie
}
