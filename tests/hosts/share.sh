#!/bin/bash
# File states with runas, on a GlusterFS share whose server squashes root.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
on_test_host glusterfs-server glusterfs-client

make_squashed_share keys
as_keeper() { runuser -u keeper -- "$@"; }

mkdir -p $site/classes/tree/sub /srv/app
echo one >$site/classes/tree/sub/a
echo two >/srv/app/b
tar -C /srv -czf $site/classes/app.tgz app
head -c 3000000 /dev/urandom >$site/classes/large

cat >$site/classes/as_root.sls <<'SLS'
/mnt/keys/secret: {file.managed: [contents: first, mode: '0600']}
SLS
refuses 'Permission denied' as_root

cat >$site/classes/first.sls <<'SLS'
/mnt/keys/secret: {file.managed: [contents: first, mode: '0600', runas: keeper, check_cmd: grep -q first]}
/mnt/keys/a/large: {file.managed: [source: 'salt://large', makedirs: true, user: keeper, runas: keeper]}
/mnt/keys/dir: {file.directory: [mode: '0700', runas: keeper]}
/mnt/keys/link: {file.symlink: [target: secret, runas: keeper]}
/mnt/keys/tree: {file.recurse: [source: 'salt://tree', file_mode: '0600', runas: keeper]}
/mnt/keys/copy: {file.copy: [source: /mnt/keys/tree, runas: keeper]}
/mnt/keys/opt: {archive.extracted: [source: 'salt://app.tgz', runas: keeper]}
/etc/after: {file.managed: [contents: root again]}
SLS
converge 8 first
same "$(as_keeper cat /mnt/keys/link /mnt/keys/copy/sub/a /mnt/keys/opt/app/b | xargs)" 'first one two'
same "$(as_keeper stat -c '%U:%G %a' /mnt/keys/secret /etc/after | xargs)" 'keeper:keeper 600 root:root 644'
as_keeper cmp /mnt/keys/a/large $site/classes/large
if cat /mnt/keys/secret 2>/dev/null; then fail 'the share does not squash root'; fi

cat >$site/classes/second.sls <<'SLS'
rewrite: {file.managed: [name: /mnt/keys/secret, contents: second, backup: minion, runas: keeper]}
edit: {file.blockreplace: [name: /mnt/keys/tree/sub/a, content: more, append_if_not_found: true, runas: keeper]}
/mnt/keys/moved: {file.rename: [source: /mnt/keys/copy, runas: keeper]}
/mnt/keys/a: {file.absent: [runas: keeper]}
SLS
converge 4 second
same "$(as_keeper cat /mnt/keys/secret) $(cat /var/cache/reeve/file_backup/mnt/keys/secret_*)" 'second first'
same "$(as_keeper stat -c '%U %a' /mnt/keys/secret /mnt/keys/tree/sub/a | xargs)" 'keeper 600 keeper 600'
same "$(as_keeper ls -A /mnt/keys | xargs)" 'dir link moved opt secret tree'
umount /mnt
