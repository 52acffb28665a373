#!/bin/bash
# What takes a kernel of its own: LVM, modules, swap and autofs.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
in_vm thin-provisioning-tools lvm2 autofs

class() { cat >$site/classes/t.sls; }
loaded() { grep -oE '^(dummy|loop|nf_nat|nf_conntrack) ' /proc/modules | sort | xargs; }

class <<'END'
several: {kmod.present: [mods: [dummy, loop, nf-nat, dm-snapshot, dm-thin-pool, autofs4], persist: true]}
ext4: kmod.present
END
converge 1 t
same "$(loaded)" 'dummy loop nf_conntrack nf_nat'
class <<<'several: {kmod.absent: [mods: [nf_conntrack, nf_nat, dummy], persist: true]}'
converge 1 t
same "$(loaded)" loop
class <<<'ext4: kmod.absent'
refuses 'built into the kernel' t

echo 'activation { udev_sync = 0 udev_rules = 0 monitoring = 0 }' >/etc/lvm/lvmlocal.conf
for disk in 0 1 2; do truncate -s 128M /disk$disk && losetup /dev/loop$disk /disk$disk; done
size() { lvs --noheadings --units m -o lv_size "$1" | xargs; }
class <<'END'
/dev/loop0: {lvm.pv_present: [metadatasize: 2m]}
vg: {lvm.vg_present: [devices: '/dev/loop0,/dev/loop1', physicalextentsize: 2m]}
data: {lvm.lv_present: [vgname: vg, size: 15M, pv: /dev/loop0]}
striped: {lvm.lv_present: [vgname: vg, size: 9, stripes: 2]}
frozen: {lvm.lv_present: [name: striped, vgname: vg, snapshot: frozen, size: 8M]}
pool: {lvm.lv_present: [vgname: vg, size: 16M, thinpool: true]}
thin: {lvm.lv_present: [vgname: vg/pool, size: 1G, thinvolume: true]}
swap: {lvm.lv_present: [vgname: vg, extents: 10%FREE]}
/dev/vg/data: blockdev.formatted
/dev/vg/swap: {blockdev.formatted: [fs_type: swap], mount.swap: []}
/data: {mount.mounted: [device: /dev/vg/data, fstype: ext4, mkmnt: true]}
END
converge 12 t
same "$(size vg/data) $(size vg/striped) $(size vg/thin) $(grep -c ^/dev /proc/swaps)" '16.00m 12.00m 1024.00m 1'

class <<'END'
vg: {lvm.vg_present: [devices: [/dev/loop2]]}
data: {lvm.lv_present: [vgname: vg, size: 64M, resizefs: true]}
thin: {lvm.lv_present: [vgname: vg/pool, size: 2G, thinvolume: true]}
frozen: {lvm.lv_present: [name: striped, vgname: vg, snapshot: frozen, size: 12M]}
END
converge 4 t
(($(df --output=size -m /data | tail -1) > 50)) || fail 'the file system has not grown'
class <<<'data: {lvm.lv_present: [vgname: vg, size: 32M]}'
refuses 'force would shrink it' t
class <<<'data: {lvm.lv_absent: [vgname: vg]}'
refuses 'in use' t

class <<<'sparse: {lvm.lv_present: [vgname: vg, size: 8M, virtualsize: 1G, force: true]}'
converge 1 t
same "$(size vg/sparse)" 1024.00m

swapoff -a
class <<'END'
/data: {mount.unmounted: [persist: true]}
data: {lvm.lv_present: [vgname: vg, size: 32M, force: true, resizefs: true]}
END
converge 2 t
class <<'END'
thin: {lvm.lv_absent: [vgname: vg]}
vg: lvm.vg_absent
/dev/loop0: lvm.pv_absent
END
converge 3 t
mkfs.ext4 -q /dev/loop0
class <<<'/dev/loop0: lvm.pv_present'
refuses 'force would wipe it' t
class <<<'other: {lvm.vg_present: [devices: /dev/loop0, force: true]}'
converge 1 t

useradd ada && mkdir /mine && echo 'none /mine tmpfs user,noauto 0 0' >>/etc/fstab
class <<<"/mine: {mount.mounted: [device: none, fstype: tmpfs, opts: 'user,noauto', user: ada]}"
converge 1 t
mountpoint -q /mine

mkdir -p /exported && touch /exported/file
printf '%s\n' '/- /etc/auto.direct' '/homes /etc/auto.homes browse' >/etc/auto.master
printf '%s -fstype=bind :/exported\n' /direct /late >/etc/auto.direct
printf '%s -fstype=bind :/exported\n' ann bob >/etc/auto.homes
setsid -w automount --pid-file /run/automount.pid
timeout 60 sh -c 'until test -d /homes/bob && grep -q " /late " /proc/mounts; do sleep 0.1; done'
class <<<'{/direct/file: file.exists, /homes/ann/file: file.exists}'
converge 0 t
class <<<'/late: {mount.mounted: [device: server:/late, fstype: nfs, opts: x-systemd.automount]}'
converge 1 t
same "$(awk '$2 == "/late" { print $3 }' /proc/mounts /etc/fstab | xargs)" 'autofs nfs'
kill -STOP "$(cat /run/automount.pid)"
for path in /late /homes/bob; do
    class <<<"$path/file: file.exists"
    refuses "the file system at $path does not answer" t --path-timeout 2s
done
echo 'all passed'
