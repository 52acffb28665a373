#!/bin/bash
# profile::volumes and profile::nfs, on Debian's kernel in QEMU.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
in_vm lvm2 xfsprogs nfs-kernel-server nfs-common

echo 'activation { udev_sync = 0 udev_rules = 0 monitoring = 0 }' >/etc/lvm/lvmlocal.conf
modprobe -a loop dm-mod xfs nfsd nfsv4
for disk in 0 1 2; do truncate -s 320M /disk$disk && losetup /dev/loop$disk /disk$disk; done
mkdir /dev/by-id && ln -s ../loop0 /dev/by-id/a-f00d && ln -s ../loop0 /dev/by-id/b-f00d
echo 'nodes: {vm: {tags: [nfs], facts: {networking: {ip: 127.0.0.1}}}}' >$site/inventory.yaml
cat >$site/data/common.yaml <<'END'
profile::nfs::shares: [/project]
profile::volumes::devices:
  nfs: {project: {glob: '/dev/by-id/*f00d', size: 0, mode: '0777', quota: {bhard: 1m}}}
  local: {work: {glob: /dev/loop1, filesystem: ext4, bind_mount: false, enable_resize: true}}
END
apply profile::volumes >/dev/null
converge 0 profile::volumes
same "$(findmnt -no FSTYPE /project) $(stat -c %a /project) $(findmnt -no FSTYPE /mnt/local/work)" 'xfs 777 ext4'
if runuser -u nobody -- fallocate -l 2M /project/large 2>/dev/null; then fail 'the quota does not hold'; fi
truncate -s 640M /disk1 && losetup -c /dev/loop1
apply profile::volumes >/dev/null
(($(df --output=size -m /mnt/local/work | tail -1) > 500)) || fail 'the volume has not grown'

# There is no systemd here, so the server is started by hand, on the exports that the class has written.
echo "{include: [profile::nfs], exclude: [id: nfs-server]}" >$site/classes/server.sls
apply server
mount -t nfsd nfsd /proc/fs/nfsd
exportfs -r && rpc.mountd -N 3 && rpc.nfsd -N 3 1
# The client is the same kernel, so it gets a /project of its own.
as_client() {
    umount /project
    sed -i '\, /project ,d; \,\t/project\t,d' /etc/fstab
    converge any profile::nfs::client
    touch /project/by-root
}
export -f as_client converge apply etc_state same fail
site=$site unshare --mount bash -euc as_client
same "$(stat -c %U /mnt/nfs/project/by-root)" nobody

mkfs.ext4 -q /dev/loop2
echo 'profile::volumes::devices: {local: {old: {glob: /dev/loop2}}}' >$site/data/common.yaml
refuses 'holds ext4' profile::volumes
same "$(blkid -po value -s TYPE /dev/loop2)" ext4
echo 'all passed'
