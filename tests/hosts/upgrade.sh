#!/bin/bash
# An agent upgrades and then removes its own Debian package, through catalogs. Its master is on the same host.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
on_empty_host deb dpkg-dev

site=/etc/reeve/site
quietly apt-get install -y dpkg-dev ./reeve-{agent,master}_*.deb
echo 'site::all: [self]' >$site/data/common.yaml
example install.md 'Upgrading' >$site/classes/self.sls
echo '/etc/after: {file.managed: [contents: x, onchanges: [pkg: reeve-agent]]}' >>$site/classes/self.sls
echo 'run_on_deploy: false' >>/etc/reeve/master.yaml
systemctl start reeve-master
bash -c "$(reeve token create --command)"
reeve-agent --await-ready 2m

# publish PART RELEASE: the same package, under a later version.
publish() {
    dpkg-deb -R reeve-"$1"_*.deb "$1$2"
    sed -i "/^Version:/s/\$/.$2/" "$1$2/DEBIAN/control"
    quietly dpkg-deb -Znone -b "$1$2" /srv/ours
    (cd /srv/ours && dpkg-scanpackages . >Packages 2>/dev/null)
}
mkdir /srv/ours
echo 'deb [trusted=yes] file:/srv/ours ./' >/etc/apt/sources.list.d/ours.list

publish agent 1
pid=$(property MainPID reeve-agent)
reeve run node1 --timeout 2m
[[ $(dpkg-query -W reeve-agent) == *.1 ]] || fail 'the package is the old one'
same "$(sql 'SELECT id, status FROM results ORDER BY id')" '/etc/after,changed reeve-agent,changed'
await runs_installed reeve-agent
await reeve ping node1
same "$(property MainPID reeve-agent)" "$pid"
echo 'ok: an agent upgrades its package, reports that run, and becomes the new program'

publish master 1
echo 'reeve-master: pkg.latest' >>$site/classes/self.sls
reeve run node1 --async
await answers "SELECT status FROM results WHERE id = 'reeve-master'" changed
runs_installed reeve-master || fail 'the old master still runs'
echo 'ok: it upgrades its master too'

echo 'gone: {pkg.removed: [name: reeve-agent]}' >$site/classes/self.sls
reeve run node1 --timeout 2m
same "$(sql "SELECT status FROM results WHERE id = 'gone'")" changed
await sh -c '! pgrep -x reeve-agent'
echo 'ok: it removes its package, reports that run, and stops'
