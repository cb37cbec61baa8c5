# Some of Debian's indexes expire within a week. A system whose apt is set to take an older one, as
# for a mirror that is a snapshot, has mmdebstrap take it too.
mmdebstrap() {
	local checks=true
	eval "$(apt-config shell checks Acquire::Check-Valid-Until/b)"
	command mmdebstrap --aptopt="Acquire::Check-Valid-Until \"$checks\"" "$@"
}
