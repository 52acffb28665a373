#!/bin/bash
# File systems on a loop device of this script's own, host keys from a real sshd, and a fact that hangs.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"

if ! inside; then
    image=$(mktemp -p /dev/shm)
    truncate -s 32M "$image"
    loop=$(losetup --find --show "$image")
    ahead=$(blockdev --getra "$loop")
    trap 'th down; blockdev --setrw --setra "$ahead" "$loop"; losetup -d "$loop"; rm "$image"' EXIT
    offer e2fsprogs openssh-server
    TEST_HOSTS_NSPAWN=--bind=$loop boot node1
    th exec node1 bash /root/tests/storage.sh "$loop"
    exit
fi

disk=$1
apt-get -qq install -y e2fsprogs openssh-server >/dev/null 2>&1
class() { cat >"$site/classes/$1.sls"; }

class disk <<END
$disk:
  blockdev.formatted: []
ahead:
  blockdev.tuned: [name: $disk, read-ahead: 1027]
/data:
  mount.mounted: [device: $disk, fstype: ext4, mkmnt: true, opts: 'noatime,errors=remount-ro,acl']
/data/file:
  file.managed: [contents: kept]
END
converge 4 disk
same "$(blockdev --getra "$disk")" 1024
same "$(findmnt -no SOURCE /data)" "$disk"

echo "$disk: {blockdev.formatted: [fs_type: ext2, force: true]}" | class other
refuses 'it holds ext4' other

uuid=$(blkid -o value -s UUID "$disk")
echo "/data: {mount.mounted: [device: UUID=$uuid, fstype: ext4, opts: 'ro,commit=30']}" | class uuid
converge 1 uuid
same "$(findmnt -no OPTIONS /data | grep -o '^ro\|commit=30' | xargs)" 'ro commit=30'
same "$(grep -c /data /etc/fstab) $(cat /data/file)" '1 kept'

class away <<END
/data:
  mount.unmounted: [device: UUID=$uuid, persist: true]
$disk:
  mount.fstab_present: [fs_file: /later, fs_vfstype: ext4, mount_by: uuid, mount: false]
  blockdev.tuned: [read-only: true]
END
converge 3 away
same "$(blockdev --getro "$disk") $(grep -c "^UUID=$uuid" /etc/fstab) $(ls /data)" '1 1 '

systemctl start ssh
fingerprint=$(ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub | cut -d' ' -f2)
echo "127.0.0.1: {ssh_known_hosts.present: [user: root, fingerprint: '$fingerprint']}" | class known
converge 1 known
ssh-keygen -lF 127.0.0.1 | grep -qF "$fingerprint" || fail 'the host key is not known'

install -D /dev/stdin /etc/reeve/facts.d/slow <<<$'#!/bin/sh\nsleep 600'
[[ $(reeve facts 2>&1 || true) == *'facts.d/slow'*'was killed'* ]] || fail 'a fact that hangs is not reported'
echo 'ok: a fact that hangs'
