# shellcheck shell=bash
# The schema of OTLP's profiles, and the compiler that decodes them by it.

need fleet protobuf-compiler:protoc mmdebstrap debian-archive-keyring install_otlp_schema

# Debian 13's predates the dictionary. The package is only .proto files.
install_otlp_schema() {
	local root=${private:?}/otlp
	[[ ! -d $root/usr/include/opentelemetry/proto/profiles ]] || return 0
	rm -rf "$root" && mkdir -p "$root"
	mmdebstrap --quiet --variant=extract --include=opentelemetry-proto sid "$root"
}
