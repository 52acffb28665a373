#!/bin/bash
# A host with a wiped disk and no master converges from a GlusterFS share whose server squashes root.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
on_test_host glusterfs-server glusterfs-client

make_squashed_share catalogs
share=/mnt/catalogs

echo 'site::all: [plain]' >$site/data/common.yaml
seq -f 'legible line %g' 100000 >$site/classes/large
cat >$site/classes/plain.sls <<'SLS'
/etc/legible-small: {file.managed: [contents: 'legible {{ trusted.certname }}', mode: '0600']}
/etc/legible-large: {file.managed: [source: 'salt://large']}
SLS
mkdir $site/facts
reeve facts --json >$site/facts/default.json

start_master() {
    systemd-run -q --unit master --collect reeve-master --site $site --listen 127.0.0.1:7460 "$@"
    await reeve nodes
}
boot_wiped() {
    rm -rf /var/lib/reeve/agent /etc/legible-*
    reeve-agent --identity /root/compute1.id --from $share --once "$@"
}
# refused TEXT COMMAND...
refused() {
    local text=$1 said status=0
    shift
    said=$("$@" 2>&1) || status=$?
    [[ $status == 2 && $said == *"$text"* ]] || fail "exit $status: $said"
}

start_master
reeve-agent --state-dir /root/maker --name compute1 --join "$(reeve token create)" --save-identity /root/compute1.id
refused 'Permission denied' reeve export '*' $share
reeve export '*' $share --owner keeper
systemctl stop master

refused 'Permission denied' boot_wiped
boot_wiped --share-user keeper
same "$(cat /etc/legible-small) $(stat -c '%U %a' /etc/legible-small)" 'legible compute1 root 600'
cmp /etc/legible-large $site/classes/large
echo 'ok: with the master stopped, the node converges through uid 301'

same "$(find /srv/brick/catalogs -printf '%U:%G\n' | sort -u)" 301:301
[ "$(du -sk /srv/brick/catalogs | cut -f1)" -gt 1800 ] || fail 'the share lacks the file'
same "$(grep -rlaE 'legible|file\.managed|compute1' /srv/brick/catalogs || true)" ''
echo 'ok: nothing on the share is legible'

start_master --export $share --export-owner keeper
reeve-agent --from $share --share-user 301:301 --once
same "$(reeve sql 'SELECT status, from_share FROM runs ORDER BY started' --csv | tr -d '\r' | xargs)" \
    'status,from_share changed,1 ok,1'
sed -i "s/'legible {{/'edited {{/" $site/classes/plain.sls
edited() { boot_wiped --share-user keeper && grep -q edited /etc/legible-small; }
await edited
systemctl stop master
echo 'ok: the report waits for the master, which then keeps the share current'

pkill -STOP glusterfsd
refused 'does not answer' boot_wiped --share-user keeper --path-timeout 2s
pkill -CONT glusterfsd
echo 'ok: a server that hangs gives an error at the deadline'
umount -l /mnt
