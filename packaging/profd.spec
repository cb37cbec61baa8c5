# `make rpm` builds this. On RHEL 9 some of what it needs is in CodeReady Builder, and uthash in EPEL.

# Link-time optimisation may part the web pages, which the assembler includes, from their users.
%global _lto_cflags %{nil}
# The heap library is preloaded by its path, and nothing links with it.
%global __provides_exclude_from ^%{_prefix}/lib/profd/
%global units %{_prefix}/lib/systemd/system
%global accounts %{_prefix}/lib/sysusers.d

Name:           profd
Version:        0.2.0
Release:        1%{?dist}
Summary:        System-wide sampling profiler that is always on
# The last is that of libiberty, which is linked in.
License:        MIT AND (MIT OR GPL-2.0-only) AND LGPL-2.0-or-later
Source0:        profd-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  bpftool
BuildRequires:  clang
BuildRequires:  gcc
BuildRequires:  make
# For libiberty.
BuildRequires:  binutils-devel
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libbpf) >= 1.0
BuildRequires:  pkgconfig(libcap)
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libdebuginfod)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(liblzma)
BuildRequires:  pkgconfig(libpcre2-8)
BuildRequires:  pkgconfig(libseccomp)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(libxxhash)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  pkgconfig(sqlite3)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  uthash-devel

Requires(post): systemd
Requires(preun): systemd
Requires(postun): systemd
Recommends:     ca-certificates
Recommends:     tzdata
Suggests:       bash-completion

%description
profd samples every CPU with BPF, unwinds the stacks without needing frame
pointers, and keeps a compact history on disk. profctl asks where the CPU time
went: by function, process, systemd unit or container, now or days ago. It
draws flame graphs, compares two periods, and exports to other tools.
profd-push, which is off until it is set up, sends the history of many hosts
to ClickHouse, Pyroscope or an OTLP server.

%prep
%autosetup

%build
%set_build_flags
%make_build ELFUTILS=system BPF_LIBS=-lbpf

%install
%make_install ELFUTILS=system BPF_LIBS=-lbpf PREFIX=%{_prefix}

%post
# The scripts do without systemd's macros, so that they are the same wherever the package is built.
systemd-sysusers %{accounts}/profd.conf %{accounts}/profd-push.conf || :
if [ "$1" -eq 1 ]; then
	systemctl --no-reload preset profd.socket profd.service || :
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
fi

%preun
if [ "$1" -eq 0 ]; then
	systemctl --no-reload disable profd-push.service profd.socket profd.service || :
	# The sender goes first, or its next question would start profd again.
	if [ -d /run/systemd/system ]; then
		systemctl stop profd-push.service || :
		systemctl stop profd.socket profd.service || :
	fi
fi

%postun
# The history and the accounts stay.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
	if [ "$1" -ge 1 ]; then
		systemctl try-restart profd.service profd-push.service || :
	fi
fi

%files
%license LICENSE
%doc README.md CHANGELOG.md docs
%config(noreplace) %{_sysconfdir}/profd.conf
%config(noreplace) %{_sysconfdir}/profd-push.conf
%{_bindir}/profctl
%{_prefix}/sbin/profd
%{_prefix}/sbin/profd-push
%{_prefix}/lib/profd/
%{units}/profd.service
%{units}/profd.socket
%{units}/profd-push.service
%{accounts}/profd.conf
%{accounts}/profd-push.conf
%{_includedir}/profd.h
%{_datadir}/pkgconfig/profd.pc
%{_datadir}/profd/
%{_datadir}/bash-completion/completions/profctl
%{_datadir}/bash-completion/completions/profd
%{_mandir}/man?/prof*
