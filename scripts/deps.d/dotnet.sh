# shellcheck shell=bash
# The SDKs of .NET, each with its runtime and its C# compiler.

need 'check bench' install_dotnet
need versions install_other_dotnets

install_dotnet() {
	from_conda_forge dotnet10 lib/dotnet/dotnet dotnet=10
}

install_other_dotnets() {
	local version
	for version in 8 9; do
		from_conda_forge "dotnet$version" lib/dotnet/dotnet "dotnet=$version" || return
	done
}
