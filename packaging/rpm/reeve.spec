# make rpm defines reeve_version and reeve_release. The scripts call systemctl themselves, since the rpm of other
# distributions lacks systemd's macros.
Name:           reeve
Version:        %{reeve_version}
Release:        %{reeve_release}%{?dist}
Summary:        Keeps a fleet of hosts in a declared state
License:        LicenseRef-None-Stated
BuildRequires:  gcc make glibc-devel >= 2.34
BuildRequires:  jansson-devel libmicrohttpd-devel libsodium-devel libxcrypt-devel libyaml-devel msgpack-devel
BuildRequires:  openssl-devel pcre2-devel sqlite-devel zeromq-devel

# The programs load libzmq at run time, where rpm cannot see it.
%global libzmq libzmq.so.5%[%{__isa_bits} == 64 ? "()(64bit)" : ""]
%global units %{_prefix}/lib/systemd/system
%global debug_package %{nil}
%global _build_id_links none

%description
A master compiles data and classes into signed catalogs, which agents enforce.

%package agent
Summary:        Reeve's agent, which keeps a host in its declared state
Requires:       %{libzmq}

%description agent
The agent runs on each managed host. It pulls the host's signed catalog from
the master, enforces it and reports. It listens on no port.

%package master
Summary:        Reeve's master, its command and its class library
Requires:       %{libzmq}
Requires(post): systemd

%description master
The master compiles Hiera data and Salt-style classes into signed catalogs,
serves them to agents and stores their reports. This package also has the
reeve command, the class library and a site to start from.

%package relay
Summary:        Reeve's relay, between a sub-cluster and the master
Requires:       %{libzmq}
Requires(post): systemd

%description relay
A relay carries the traffic of a sub-cluster to the master and caches what
its agents fetch. It can read neither.

%build
%make_build CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags} -s"

%install
make install PREFIX=%{_prefix} DESTDIR=%{buildroot}
install -D -m 644 -t %{buildroot}%{_sysconfdir}/reeve packaging/config/*.yaml
gzip -9n %{buildroot}%{_mandir}/man?/*
install -d %{buildroot}/var/lib/reeve

# A run may be doing the upgrade or the removal, so neither waits for the agent. On a reload it ends its run, reports
# it, and then becomes the new program.
%post agent
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl try-reload-or-restart reeve-agent.service || :
fi

%preun agent
[ "$1" -gt 0 ] || systemctl disable --now --no-block reeve-agent.service || :

%post master
systemd-sysusers reeve-master.conf
[ "$1" -gt 1 ] || [ -e %{_sysconfdir}/reeve/site ] || reeve init %{_sysconfdir}/reeve/site >/dev/null
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl try-restart reeve-master.service || :
fi

%preun master
[ "$1" -gt 0 ] || systemctl disable --now reeve-master.service || :

%post relay
systemd-sysusers reeve-relay.conf
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl try-restart reeve-relay.service || :
fi

%preun relay
[ "$1" -gt 0 ] || systemctl disable --now reeve-relay.service || :

%files agent
%dir %{_sysconfdir}/reeve
%dir /var/lib/reeve
%{_bindir}/reeve-agent
%{units}/reeve-agent.service
%{units}/reeve-ready@.path
%{_mandir}/man[58]/reeve-agent.*
%{_datadir}/bash-completion/completions/reeve-agent
%{_datadir}/zsh/site-functions/_reeve-agent

%files master
%doc README.md docs
%dir %{_sysconfdir}/reeve
%dir /var/lib/reeve
%config(noreplace) %{_sysconfdir}/reeve/master.yaml
%{_bindir}/reeve
%{_bindir}/reeve-master
%{units}/reeve-master.service
%{_prefix}/lib/sysusers.d/reeve-master.conf
%{_datadir}/reeve
%{_mandir}/man1/reeve.1*
%{_mandir}/man[58]/reeve-master.*
%{_datadir}/bash-completion/completions/reeve
%{_datadir}/bash-completion/completions/reeve-master
%{_datadir}/zsh/site-functions/_reeve
%{_datadir}/zsh/site-functions/_reeve-master

%files relay
%dir %{_sysconfdir}/reeve
%dir /var/lib/reeve
%config(noreplace) %{_sysconfdir}/reeve/relay.yaml
%{_bindir}/reeve-relay
%{units}/reeve-relay.service
%{_prefix}/lib/sysusers.d/reeve-relay.conf
%{_mandir}/man[58]/reeve-relay.*
%{_datadir}/bash-completion/completions/reeve-relay
%{_datadir}/zsh/site-functions/_reeve-relay
