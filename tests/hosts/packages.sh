#!/bin/bash
# Packages and repositories with the real apt, dnf, zypper and pacman. One host takes each one's os-release in turn.
# ALT's apt is a stand-in over the real rpm, and yum is dnf under that name.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
tools=(rpm dnf createrepo-c pacman-package-manager libarchive-tools makepkg apt-utils)
inside || offer zypper # Debian cannot have it beside dnf's plugins
on_test_host "${tools[@]}" dnf-plugins-core
need() { /usr/bin/apt-get -qq install -y "$@" >/dev/null 2>&1; }
need "${tools[@]}"
mkdir -p /etc/rpm
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros.db
work=/srv/packages
fixtures=(a:1.0 a:1.5 a:2.0 a:10.0 b:1.0 c:1.0 d:1.0 e:1.0 keep:1.0)

state() { cat >$site/classes/t.sls; }
one() { echo "p: {$*}" | state; }
have() { cat "/usr/share/fx-$1/version" 2>/dev/null || echo none; }
statuses() { apply t --json | python3 -c 'import json, sys; print(*(s["status"] for s in json.load(sys.stdin)["states"]))' || true; }
changes() { apply t --json | python3 -c 'import json, sys; print(*json.load(sys.stdin)["states"][0]["changes"])'; }
become() { rm /etc/os-release && echo "ID=$1" >/etc/os-release && echo "-- $*"; }

# tree NAME VERSION: prints a directory with the package's files.
tree() {
    local root=$work/tree/$1-$2
    rm -rf "$root" && mkdir -p "$root/usr/share/$1" && echo "$2" >"$root/usr/share/$1/version" && echo "$root"
}

build_deb() {
    local root
    root=$(tree "$1" "$2") && mkdir "$root/DEBIAN"
    printf '%s\n' "Package: $1" "Version: $2-1" 'Architecture: all' "Provides: $1-api" 'Maintainer: Nobody <n@example.org>' \
        'Description: fixture' >"$root/DEBIAN/control"
    dpkg-deb -Zgzip -b "$root" "$3/$1-$2.deb" >/dev/null
}

build_rpm() {
    local root
    root=$(tree "$1" "$2")
    printf '%s\n' "Name: $1" "Version: $2" 'Release: 1' 'Summary: fixture' 'License: MIT' 'BuildArch: noarch' \
        "Vendor: ${vendor:-Ours}" "Provides: $1-api" "${requires:+Requires: $requires}" %description %files "/usr/share/$1" >$work/spec
    rpmbuild --quiet -bb --buildroot "$root" -D "_rpmdir $3" -D "_rpmfilename $1-$2.rpm" $work/spec 2>/dev/null
}

build_pacman() {
    local root
    root=$(tree "$1" "$2")
    printf '%s\n' "pkgname = $1" "pkgver = $2-1" 'arch = any' "provides = $1-api" >"$root/.PKGINFO"
    tar -C "$root" -czf "$3/$1-$2.pkg.tar.gz" .PKGINFO usr
}

# spy PROGRAM: its command lines go to /run/calls.
spy() {
    printf '#!/bin/sh\necho "%s $*" >>/run/calls\nexec /usr/bin/%s "$@"\n' "$1" "$1" >"/usr/local/bin/$1"
    chmod +x "/usr/local/bin/$1"
}
calls() { grep -cE -- "$1" /run/calls || true; }

# Each state has its own result, in one transaction after one refresh. The arguments are patterns for those commands.
check_sharing() {
    printf '%s: pkg.installed\n' fx-keep fx-b fx-none fx-c | state
    : >/run/calls
    same "$(statuses)" 'changed changed failed changed'
    same "$(calls "$1.* fx-keep fx-b fx-c$") $(calls "$1") $(calls "$2")" '1 2 1'
    same "$(statuses)" 'ok ok failed ok'
    one 'pkg.installed: [pkgs: [fx-b, fx-c]]}
q: {pkg.removed: [name: fx-d]'
    : >/run/calls
    same "$(statuses) $(calls .)" 'ok ok 1'
}

# The first argument is a pattern for the refresh. The second is a repository's arguments, with @ for its directory.
check_refreshes() {
    local refresh=$1 template=$2 name
    repositories() { for name; do echo "$name: {pkgrepo.managed: [${template//@/$name}]}"; done; }
    : >/run/calls
    { repositories r1 r2 r3; echo 'fx-b: {pkg.installed: [refresh: false]}'; echo 'fx-c: pkg.latest'; } | state
    same "$(statuses) $(calls "$refresh")" 'changed changed changed changed changed 1'

    : >/run/calls
    repositories r4 r5 | state
    same "$(statuses) $(statuses) $(calls "$refresh")" 'changed changed ok ok 1'

    # The run dies before its refresh. A package's state makes up for that, or else the repository's.
    for name in r6 r7; do
        : >/run/calls
        { repositories $name; echo "die: {test.nop: [onlyif: 'kill -9 \$(cat /run/victim)']}"; } | state
        sh -c "echo \$\$ >/run/victim; exec reeve apply --site $site t" >/dev/null 2>&1 && fail 'it lived'
        same "$(calls "$refresh")" 0
        if [ $name = r6 ]; then one 'pkg.installed: [name: fx-d, refresh: false]'; else repositories r7 | state; fi
        converge 1 t; same "$(calls "$refresh")" 1
    done

    # Only the one that cannot be fetched fails, though its name holds the other's.
    repositories r8-missing r8 | state
    same "$(statuses)" 'failed changed'
    for name in r8-missing r{1..8}; do
        echo "$name: {pkgrepo.absent: [${template%%,*}]}" | sed "s/@/$name/g"
    done | state
    apply t >/dev/null
    one 'pkg.purged: [pkgs: [fx-b, fx-c, fx-d]]'; converge 1 t
}

# The arguments are a repository as for check_refreshes, and 0 if it has only fx-a 1.0. It is served, since the
# packages of a file: repository are used where they are.
check_downloads() {
    local repository=${1//@/r1}
    repository=$(sed -E "s|file:(//)?$work|http://127.0.0.1:8080|" <<<"$repository")
    python3 -m http.server -b 127.0.0.1 -d $work 8080 >/dev/null 2>&1 &
    local server=$!
    until (: </dev/tcp/127.0.0.1/8080) 2>/dev/null; do sleep 0.1; done
    one "pkgrepo.managed: [$repository]"; converge 1 t
    one 'pkg.installed: [name: fx-a, version: 1.0-1, downloadonly: true]'; converge 1 t
    one 'pkg.latest: [name: fx-a, downloadonly: true]'; converge "${2:-1}" t; same "$(have a)" none
    one "pkgrepo.absent: [${repository%%,*}]"; converge 1 t
    kill $server; wait $server || true
}

# The argument is a repository that cannot be fetched.
check_results_at_once() {
    one "pkgrepo.managed: [$1, failhard: true]}
q: {test.nop: []"
    same "$(statuses)" 'failed skipped'
    one "pkgrepo.absent: [$1]"; converge 1 t
    one "pkgrepo.managed: [$1]}
q: {test.succeed_with_changes: [onfail: [p]]"
    same "$(statuses)" 'failed changed'
    one "pkgrepo.absent: [$1]"; converge 1 t
    : >/run/calls
    one "pkgrepo.managed: [$1, retry: {attempts: 3, interval: 0}]"; same "$(statuses) $(calls ' update')" 'failed 3'
    one "pkgrepo.absent: [$1]"; converge 1 t
    : >/run/calls
    one "pkgrepo.managed: [$1, check_cmd: 'grep -q update /run/calls']"; same "$(statuses)" changed
    one "pkgrepo.absent: [$1]"; converge 1 t
}

# Neither a diff of the file that it shares nor apt's complaint shows it in another state's result.
check_secret_repository() {
    local out
    echo 't::token: hunter2' >$site/data/common.yaml
    cp /etc/apt/sources.list /run/sources.list
    state <<END
{% param token: Sensitive[String] %}
secret: {pkgrepo.managed: [name: 'deb [trusted=yes] file:$work/{{ token }} ./']}
open: {pkgrepo.managed: [name: 'deb [trusted=yes] file:$work/open ./']}
/etc/apt/sources.list: {file.append: [text: '# more']}
fx-b: {pkg.installed: [refresh: true]}
END
    out=$(apply t) && fail "$out"
    [[ $out != *hunter2* && $out == *'exited with status 100'*'since a secret reaches a repository'* ]] || fail "$out"
    mv /run/sources.list /etc/apt/sources.list && rm $site/data/common.yaml
}

check_reload() {
    local reload
    for reload in false:1 true:2; do
        rm -f /run/made && : >/run/calls
        printf '%s\n' 'dpkg: pkg.installed' "/run/made: {file.managed: [reload_modules: ${reload%:*}]}" 'apt: pkg.installed' | state
        same "$(statuses) $(calls dpkg-query)" "ok changed ok ${reload#*:}"
    done
}

# mirror FORMAT: gives its directory the names that check_refreshes uses.
mirror() { for name in r{1..8}; do ln -sfn "$1" "$work/$name"; done; }
by_id="name: @, baseurl: 'file://$work/@', gpgcheck: 0"

check_versions() {
    one 'pkg.installed: [name: fx-a, version: 1.0-1]'; converge 1 t; same "$(have a)" 1.0
    one 'pkg.installed: [pkgs: [fx-a: ">1.0-1, <10, !=2.0-1"]]'; converge 1 t; same "$(have a)" 1.5
    one 'pkg.installed: [name: fx-a, version: 1.0-1, allow_updates: true]'; converge 0 t
    one 'pkg.installed: [name: fx-a, version: 2.*]'; converge 1 t; same "$(have a)" 2.0
    one 'pkg.installed: [name: fx-a, version: 3.*]'; refuses 'no repository has fx-a at 3.*' t
    one 'pkg.installed: [name: fx-a, version: "<1.5"]'; converge 1 t; same "$(have a)" 1.0
}

# The argument is a command that upgrades fx-a.
check_holds() {
    one 'pkg.held: [name: fx-a]'; converge 1 t
    "$@" >/dev/null 2>&1 || true
    same "$(have a)" 1.0
    one 'pkg.latest: [name: fx-a]'; refuses 'is held' t
    one 'pkg.latest: [name: fx-a, update_holds: true]'; converge 1 t; same "$(have a)" 10.0
    one 'pkg.held: [pkgs: [fx-b], replace: true]'; converge 1 t
    one 'pkg.unheld: [name: fx-a]'; converge 0 t
    one 'pkg.unheld: [all: true]'; converge 1 t
}

# The argument is the file of fx-e.
check_the_rest() {
    cp "$1" $site/classes/package
    one 'pkg.installed: [sources: [fx-e: salt://package], skip_verify: true]'; converge 1 t; same "$(have e)" 1.0
    one "pkg.installed: [sources: [fx-d: $1]]"; refuses 'holds fx-e' t
    one 'pkg.installed: [name: fx-e-api, resolve_capabilities: true]'; converge 0 t
    echo spoilt >/usr/share/fx-e/version
    one 'pkg.installed: [name: fx-e, reinstall: true]'; same "$(statuses) $(have e)" 'changed 1.0'
    one 'pkg.removed: [name: fx-a, version: "<2"]'; converge 0 t
    one 'pkg.removed: [pkgs: [fx-a, fx-b, fx-none]]'; converge 1 t; same "$(have a) $(have b)" 'none none'
    one 'pkg.purged: [pkgs: [fx-c, fx-e]]'; converge 1 t; same "$(have c) $(have e)" 'none none'
}

check_verify() {
    echo spoilt >/usr/share/fx-keep/version
    one 'pkg.installed: [name: fx-keep, pkg_verify: true]'; converge 1 t; same "$(have keep)" 1.0
}

# The arguments are Python that takes the lock, and that runs 3 seconds later. What it installs is not reported.
check_lock() {
    rm -f /run/locked
    python3 -c "import fcntl, os, time; $1; open('/run/locked', 'w'); time.sleep(3); ${2:-}" &
    until [ -e /run/locked ]; do sleep 0.1; done
    one 'pkg.installed: [name: fx-d]'; same "$(changes) $(have d)" 'fx-d 1.0'
    wait
}

# build FORMAT: fills $work/FORMAT.
build() {
    [ ! -d "$work/$1" ] || return 0
    mkdir -p "$work/$1"
    for each in "${fixtures[@]}"; do "build_$1" "fx-${each%:*}" "${each#*:}" "$work/$1"; done
    [ "$1" != rpm ] || createrepo_c -q $work/rpm
}

test_apt() {
    become debian
    build deb; (cd $work/deb && apt-ftparchive packages . >Packages 2>/dev/null)
    local line="name: 'deb [trusted=yes] file:$work/deb ./'"
    spy apt-get && spy dpkg-query
    mirror deb; check_refreshes ' update' "name: 'deb [trusted=yes] file:$work/@ ./'"
    check_downloads "name: 'deb [trusted=yes] file:$work/@ ./'"
    local unreachable="name: 'deb [trusted=yes] http://127.0.0.1:1/ ./'"
    echo 'Acquire::Retries "0";' >/etc/apt/apt.conf.d/no-retries
    one "pkgrepo.managed: [$unreachable]"; refuses 'Failed to fetch' t
    one "pkgrepo.absent: [$unreachable]"; converge 1 t
    check_results_at_once "$unreachable"
    check_secret_repository
    check_reload
    one "pkgrepo.managed: [$line, file: /etc/apt/sources.list.d/fx.list, refresh: false]"; converge 1 t
    check_sharing ' install' ' update'
    check_versions
    check_holds apt-get -y upgrade
    check_the_rest $work/deb/fx-e-1.0.deb
    check_verify
    check_lock 'f = open("/var/lib/dpkg/lock-frontend", "w"); fcntl.lockf(f, fcntl.LOCK_EX)' \
        "os.system('DPKG_FRONTEND_LOCKED=1 dpkg -i $work/deb/fx-e-1.0.deb >/dev/null; sleep 3')"
    same "$(have e)" 1.0
    one "pkgrepo.absent: [$line]"; converge 1 t; [ ! -e /etc/apt/sources.list.d/fx.list ]
    dpkg -P fx-d fx-e fx-keep >/dev/null
}

# The argument is the directory of repositories.
add_rpm_repository() {
    build rpm; spy rpm
    one "pkgrepo.managed: [name: fx, mirrorlist: 'file:///nowhere', enabled: 0, priority: 9, comments: [ours]]"; converge 1 t
    one "pkgrepo.managed: [name: fx, humanname: Fixtures, baseurl: 'file://$work/rpm', gpgcheck: false]"; converge 1 t
    same "$(xargs <"$1/fx.repo")" "[fx] # ours name=Fixtures enabled=1 priority=9 baseurl=file://$work/rpm gpgcheck=0"
}

remove_rpm_repository() {
    one 'pkgrepo.absent: [name: fx]'; converge 1 t; [ ! -e "$1/fx.repo" ]
    rpm -qa 'fx-*' | xargs rpm -e
}

test_dnf() {
    become rhel dnf
    need dnf-plugins-core
    printf '[main]\nenabled=0\n' >/etc/dnf/plugins/local.conf # Debian turns every plugin on
    build rpm; spy dnf
    mirror rpm; check_refreshes ' makecache' "$by_id, skip_if_unavailable: 0"
    check_downloads "$by_id"
    add_rpm_repository /etc/yum.repos.d
    check_sharing ' install' ' makecache'
    check_versions
    check_holds dnf -y upgrade
    check_the_rest $work/rpm/fx-e-1.0.rpm
    check_verify
    check_lock 'f = open("/var/lib/rpm/.rpm.lock", "w"); fcntl.lockf(f, fcntl.LOCK_EX)'
    rpm -e fx-d
    check_lock 'open("/var/lib/dnf/rpmdb_lock.pid", "w").write(str(os.getpid()))' 'os.remove("/var/lib/dnf/rpmdb_lock.pid")'
    one 'pkg.installed: [name: fx-b, disablerepo: "*"]'; refuses 'exited with status' t
    one 'pkg.installed: [name: fx-b, fromrepo: fx]'; converge 1 t
    one 'pkg.installed: [name: fx-a, version: ">1", setopt: ["excludepkgs=fx-z,fx-a-10.0,retries=1"]]'; converge 1 t; same "$(have a)" 2.0
    one 'pkg.installed: [name: fx-c-api]'; refuses 'fx-c provides it' t
    one 'pkgrepo.managed: [name: fx, ip_resolve: 4]'; converge 1 t
    same "$(dnf -q config-manager --dump fx | grep ^ip_resolve)" 'ip_resolve = ipv4'
    remove_rpm_repository /etc/yum.repos.d
}

test_yum() {
    become centos yum
    mv /usr/bin/dnf /usr/bin/yum
    build rpm; spy yum
    mirror rpm; check_refreshes ' check-update' "$by_id, skip_if_unavailable: 0"
    add_rpm_repository /etc/yum.repos.d
    check_sharing ' install' ' expire-cache'
    check_versions
    remove_rpm_repository /etc/yum.repos.d
    mv /usr/bin/yum /usr/bin/dnf
}

# fx-new needs a version of fx-c that only another vendor has.
check_vendors() {
    mkdir $work/other && vendor=Other build_rpm fx-c 2.0 $work/other
    requires='fx-c >= 2.0' build_rpm fx-new 1.0 $work/other && createrepo_c -q $work/other
    one "pkgrepo.managed: [${by_id//@/other}]"; converge 1 t
    one 'pkg.installed: [name: fx-new]'; same "$(statuses) $(have c)" 'failed 1.0'
    one 'pkg.installed: [name: fx-new, novendorchange: false]'; converge 1 t; same "$(have c)" 2.0
    one 'pkgrepo.absent: [name: other]'; converge 1 t
}

test_zypper() {
    become opensuse-leap
    need zypper
    build_rpm fx-base 1.0 $work; rpm -i $work/fx-base-1.0.rpm # zypper cannot read an empty database
    build rpm; spy zypper
    mirror rpm; check_refreshes ' refresh' "$by_id"
    check_downloads "$by_id"
    add_rpm_repository /etc/zypp/repos.d
    check_sharing ' install' ' refresh'
    check_versions
    check_holds zypper -n update
    check_the_rest $work/rpm/fx-e-1.0.rpm
    check_verify
    check_lock 'f = open("/run/zypp.pid", "w"); print(os.getpid(), file=f, flush=True)'
    one 'pkg.installed: [name: fx-b, version: 1.*, fromrepo: fx]'; converge 1 t
    one 'pkg.installed: [name: fx-c, allowvendorchange: true]'; converge 1 t; same "$(calls '--allow-vendor-change fx-c')" 1
    check_vendors
    one "pkgrepo.managed: [name: fx, url: 'file://$work/rpm', cache: true]"; converge 1 t
    same "$(zypper lr fx | grep -cE '^Keep Packages +: On')" 1
    remove_rpm_repository /etc/zypp/repos.d
}

# A repository of pacman's has one version of a package, so there is one for each.
test_pacman() {
    become arch
    build pacman; spy pacman
    mkdir -p /var/lib/pacman && printf '[options]\nSigLevel = Never\nIgnorePkg = other fx-b more\n' >/etc/pacman.conf
    build_pacman fx-base 1.0 $work; pacman --noconfirm -U $work/fx-base-1.0.pkg.tar.gz >/dev/null
    one 'pkg.unheld: [name: fx-b]'; converge 1 t; same "$(pacman-conf IgnorePkg | xargs)" 'other more'
    for name in r{1..8}; do repo-add -q "$work/pacman/$name.db.tar.gz" $work/pacman/*-1.0.pkg.tar.gz; done
    mirror pacman; check_refreshes ' -Sy' "$by_id"
    check_downloads "$by_id" 0
    for version in 10.0 2.0 1.5 1.0; do
        repo-add -q "$work/pacman/fx$version.db.tar.gz" $work/pacman/*-$version.pkg.tar.gz
        one "pkgrepo.managed: [name: fx$version, baseurl: 'file://$work/pacman', gpgcheck: 0]"; converge 1 t
    done
    check_sharing ' -S\b' ' -Sy'
    check_versions
    check_holds pacman --noconfirm -Su
    check_the_rest $work/pacman/fx-e-1.0.pkg.tar.gz
    check_lock 'open("/var/lib/pacman/db.lck", "w")' 'os.remove("/var/lib/pacman/db.lck")'
    one 'pkg.installed: [name: fx-a, fromrepo: fx1.5]'; converge 1 t; same "$(have a)" 1.5
    one 'pkg.installed: [name: fx-b, sysupgrade: true]'; converge 1 t; same "$(have a)" 10.0
    one 'pkgrepo.absent: [name: fx2.0]'; converge 1 t; same "$(pacman-conf -l | xargs)" 'fx10.0 fx1.5 fx1.0'
    pacman -Qq | xargs pacman --noconfirm -R >/dev/null
}

test_alt() {
    become altlinux
    build rpm; spy rpm
    cat >/usr/local/bin/apt-get <<'END'
#!/bin/bash
[ "${0##*/}" = apt-cache ] || echo "apt-get $*" >>/run/calls
files=() options=
while [[ $1 == -* ]]; do options+=$1 && shift; done
verb=$1 && shift
for name; do
    versions=$(cd /srv/packages/rpm && ls | sed -n "s/^${name%=*}-\(.*\)\.rpm/\1-1/p" | sort -rV)
    case $verb in
    show) for v in $versions; do printf 'Package: %s\nSection: x\nVersion: %s:p10+1.2@16\n\n' "$name" "$v"; done ;;
    policy) [ -z "$versions" ] || printf '%s:\n  Installed: (none)\n  Candidate: %s:p10+1.2@16\n' "$name" "${versions%%$'\n'*}" ;;
    install)
        [[ $name == *=* ]] && v=${name#*=} || v=${versions%%$'\n'*}
        [[ $name == /* ]] && files+=("$name") || files+=("/srv/packages/rpm/${name%=*}-${v%-1}.rpm") ;;
    esac
done
case $verb in
install) [[ $options == *--force-yes* || $options == *--reinstall* ]] && force=--force; rpm -U $force "${files[@]}" ;;
remove) rpm -e "$@" ;;
esac
END
    chmod +x /usr/local/bin/apt-get && ln -s apt-get /usr/local/bin/apt-cache
    : >/run/calls
    one "pkgrepo.managed: [name: 'rpm [p10] file:$work/rpm noarch classic', file: /etc/apt/sources.list.d/alt.list]"
    converge 1 t; same "$(calls ' update')" 1
    check_sharing ' install' ' update'
    check_versions
    check_holds true
    check_the_rest $work/rpm/fx-e-1.0.rpm
    rpm -e fx-keep && rm /etc/apt/sources.list.d/alt.list /usr/local/bin/apt-{get,cache}
}

for provider in ${PROVIDERS:-apt dnf yum zypper pacman alt}; do "test_$provider"; done
echo 'all passed'
