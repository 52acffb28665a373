#!/bin/bash
# What comes from a server on the host's own loopback: apt's keys and a package's file. And pip, with local wheels.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
tools=(python3-venv gpg gpg-agent curl apt-utils)
on_test_host "${tools[@]}"
apt-get -qq install -y "${tools[@]}" >/dev/null 2>&1
one() { echo "p: {$*}" >$site/classes/t.sls; }
mkdir -p /srv/www/pks; cd /srv/www

# wheel NAME VERSION
wheel() {
    local info=$1-$2.dist-info
    mkdir -p "/tmp/$info" && echo "version = '$2'" >"/tmp/$1.py" && : >"/tmp/$info/RECORD"
    printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n' "$1" "$2" >"/tmp/$info/METADATA"
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"/tmp/$info/WHEEL"
    python3 -m zipfile -c "$1-$2-py3-none-any.whl" "/tmp/$1.py" "/tmp/$info"
}
module() { /srv/env/bin/python -B -c "import $1; print($1.version)"; }
pip_state() { one "pip.installed: [bin_env: /srv/env, no_index: true, find_links: /srv/www, user: ada, $*]"; }
etc_state() { find /etc /srv/env /home -printf '%p %T@ %m\n' -path '*/.cache' -prune | cksum; }
wheel fx_a 1.0; wheel fx_a 2.0; wheel fx_a 3.0; wheel fx_b 1.0; wheel fx_c 1.0
useradd -m ada; install -d -o ada /srv/env; runuser -u ada -- python3 -m venv /srv/env
pip_state name: FX-A==1.0; converge 1 t; same "$(module fx_a) $(stat -c %U /srv/env/lib/*/*/fx_a.py)" '1.0 ada'
pip_state 'name: "fx.a >1, <3"'; converge 1 t; same "$(module fx_a)" 2.0
pip_state name: fx_a, upgrade: true; converge 1 t; same "$(module fx_a)" 3.0
pip_state name: /srv/www/fx_b-1.0-py3-none-any.whl; converge 1 t; same "$(module fx_b)" 1.0
echo fx_c >$site/classes/wanted.txt
pip_state requirements: salt://wanted.txt; converge 1 t; same "$(module fx_c)" 1.0
pip_state 'pkgs: [fx_a, fx_b], target: /srv/env/elsewhere'; converge 1 t; test -e /srv/env/elsewhere/fx_b.py
for version in 1.0 2.0; do
    pip_state name: fx_a==$version, target: /srv/env/elsewhere; converge 1 t
    same "$(cd /srv/env/elsewhere && cat fx_a.py && echo fx_a-*)" "version = '$version'"$'\n'"fx_a-$version.dist-info"
done
pip_state name: fx_none; refuses 'No matching distribution' t

mkdir -p /tmp/deb/DEBIAN
printf '%s\n' 'Package: fx' 'Version: 1' 'Architecture: all' 'Maintainer: Nobody <n@example.org>' 'Description: fixture' \
    >/tmp/deb/DEBIAN/control
dpkg-deb -b /tmp/deb fx.deb >/dev/null
apt-ftparchive packages . >Packages 2>/dev/null
gpg -q --batch --passphrase '' --quick-gen-key n@example.org ed25519 2>/dev/null
apt-ftparchive release . | gpg --clearsign >/tmp/InRelease; mv /tmp/InRelease .
gpg -a --export | tee pks/lookup >key.asc
id=$(gpg -k --with-colons 2>/dev/null | awk -F: '$1 == "fpr" { print $10; exit }')
systemd-run -q python3 -m http.server -b 127.0.0.1 -d /srv/www 11371
url=http://127.0.0.1:11371
until curl -so /dev/null $url; do sleep 0.2; done

repository="name: 'deb $url ./'"
one "pkgrepo.managed: [$repository, keyid: 0123456789ABCDEF, keyserver: 127.0.0.1]"; refuses 'sent no key' t
one "pkgrepo.managed: [$repository, key_url: '$url/Packages']"; refuses 'no OpenPGP public key' t
one "pkgrepo.managed: [$repository]"; refuses 'is not signed' t
one "pkgrepo.managed: [$repository, keyid: '$id', keyserver: 127.0.0.1]"; converge 1 t
one 'pkg.installed: [name: fx]'; converge 1 t
one "pkgrepo.absent: [$repository, keyid: '$id']"; converge 1 t
same "$(find /etc/apt -name 'reeve-*')" ''
one "pkgrepo.managed: [name: 'deb [signed-by=/etc/apt/keyrings/fx.gpg] $url ./', key_url: '$url/key.asc']"; converge 1 t
gpg --export | cmp - /etc/apt/keyrings/fx.gpg
one 'pkg.purged: [name: fx]'; converge 1 t
one "pkg.installed: [sources: [fx: '$url/fx.deb']]"; converge 1 t
same "$(find /var/tmp -name 'reeve-*')" ''
echo 'all passed'
