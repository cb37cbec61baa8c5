# shellcheck shell=bash
# The Perls whose frames profd names.

need 'check bench' perl
need bench perl-doc
need versions mmdebstrap debian-archive-keyring install_other_perls

# Only Debian 13 has 5.40, which needs that release's libraries too.
install_other_perls() {
	from_each_release perl perl 5.32 5.44 || return
	local root=${private:?}/perl5.40
	[[ ! -d $root/usr/share/perl/5.40 ]] || return 0
	rm -rf "$root"
	mmdebstrap --quiet --variant=extract --include=perl-base,libperl5.40 trixie "$root"
}
