# shellcheck shell=bash
# What every script in this folder starts with. ../hosts.sh runs each on this machine, and removes its hosts afterwards.
# Most call on_test_host at once. One that needs several hosts, or a device, stays outside and uses offer, boot and th.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
libraries=(libzmq5 libsodium23 libyaml-0-2 libjansson4 libsqlite3-0 libssl3 libmicrohttpd12)

th() { "$here/../test-hosts.sh" "$@"; }

# offer PACKAGE...: puts packages where the hosts' apt finds them.
offer() { flock "${TEST_HOSTS_IMAGE:-$TEST_HOSTS_DIR}/lock" "$here/../test-hosts.sh" repo "${libraries[@]}" "$@"; }

# boot HOST...: starts hosts that have Reeve's programs, an empty site, and this folder as /root/tests.
boot() {
    local host
    th up "$@"
    for host; do
        th exec "$host" sh -c "apt-get -qq update && apt-get -qq install -y ${libraries[*]}" >/dev/null 2>&1
        th exec "$host" mkdir -p /root/tests $site/classes $site/data
        tar -C "$REEVE_BUILD" -c bin share | th exec "$host" tar -C /usr/local --keep-directory-symlink -x
        tar -C "$here" -c . | th exec "$host" tar -C /root/tests -x
    done
}

# boot_empty FORMAT HOST...: starts hosts without Reeve. /root has its packages, deb or rpm, and the page on installing.
boot_empty() {
    local format=$1 top=$here/../.. host built
    shift
    built=("$REEVE_BUILD"/packages/*."$format")
    if [ ! -e "${built[0]}" ] ||
        [ -n "$(find "$top"/{Makefile,common,pki,proto,states,agent,master,packaging} -newer "${built[0]}")" ]; then
        make -C "$top" "$format" BUILD="$REEVE_BUILD" >"$REEVE_BUILD/$format.log" 2>&1 || fail "see $REEVE_BUILD/$format.log"
    fi
    th up "$@"
    for host; do
        th exec "$host" apt-get -qq update 2>/dev/null
        tar -c -C "$REEVE_BUILD/packages" . -C "$top/docs" install.md | th exec "$host" tar -C /root --no-overwrite-dir -x
        th exec "$host" mkdir /root/tests
        tar -C "$here" -c . | th exec "$host" tar -C /root/tests -x
    done
}

inside() { [ "$here" = /root/tests ] && [ "$(systemd-detect-virt -c)" = systemd-nspawn ]; }

# on_test_host PACKAGE...: the rest of the script runs on a new host, node1, which can install those packages.
on_test_host() {
    if inside; then return; fi
    offer "$@"
    boot node1
    th exec node1 bash "/root/tests/$(basename "$0")"
    exit
}

# on_empty_host FORMAT PACKAGE...: the same, in /root of a host that boot_empty has started.
on_empty_host() {
    if inside; then cd /root && return; fi
    offer "${@:2}"
    boot_empty "$1" node1
    th exec node1 bash "/root/tests/$(basename "$0")"
    exit
}

# in_vm PACKAGE...: the rest of the script is the first process of a kernel in QEMU, on a copy of a host that has those
# packages. It ends by printing 'all passed'.
in_vm() {
    [ $$ = 1 ] || boot_vm qemu-system-x86 kmod e2fsprogs "$@"
    export PATH=/usr/local/bin:/usr/sbin:/usr/bin
    trap 'sleep 1' EXIT # for the console
    mount -t proc proc /proc
    mount -t sysfs sysfs /sys
    mount -t tmpfs tmpfs /run
    mountpoint -q /dev || mount -t devtmpfs dev /dev
    ln -s /proc/self/fd /dev/fd
    hostname vm
    ip link set lo up
}

boot_vm() {
    on_test_host "$@" linux-image-cloud-amd64
    apt-get -qq install -y "$@" >/dev/null 2>&1
    local kernels=(/srv/repo/linux-image-[0-9]*-cloud-amd64_*.deb)
    dpkg --fsys-tarfile "${kernels[-1]}" | tar -C / --keep-directory-symlink -x
    depmod "$(basename /lib/modules/*)"
    mkdir -p /vm/root
    mount --bind / /vm/root
    truncate -s 2G /dev/shm/root.img
    mke2fs -q -t ext4 -d /vm/root /dev/shm/root.img
    timeout 900 qemu-system-x86_64 -accel tcg -m 512 -nic none -display none -serial stdio -no-reboot \
        -drive file=/dev/shm/root.img,format=raw,if=none,id=root,cache=unsafe -device nvme,drive=root,serial=root \
        -kernel /boot/vmlinuz-* -append "console=ttyS0 loglevel=0 panic=-1 rw rootwait root=/dev/nvme0n1 init=$0" \
        </dev/null | tee /vm/console
    grep -q '^all passed' /vm/console
    exit
}

await() {
    local deadline=$((SECONDS + 120))
    until "$@" >/dev/null 2>&1; do
        [ $SECONDS -lt $deadline ] || fail "gave up waiting for: $*"
        sleep 0.2
    done
}

# The rest is for use on a host.
site=/srv/site
fail() { echo "FAIL: $*" >&2; exit 1; }
same() { [ "$1" = "$2" ] || fail "got '$1', want '$2'"; }
apply() { reeve apply --site $site "$@"; }
sql() { reeve sql "$1" --csv | tail -n +2 | tr -d '\r' | xargs; }
answers() { [ "$(sql "$1")" = "$2" ]; }
property() { systemctl show --value -p "$1" "$2"; }
quietly() { local out; out=$("$@" 2>&1) || fail "$*: $out"; }
etc_state() { find /etc /var/lib/dpkg/status -printf '%p %T@ %m\n' | cksum; }

# example PAGE HEADING: the first block of code below that heading.
example() { sed -n "/^## $2/,\$p" "$1" | awk '/^```/ { if (open++) exit; next } open'; }

# runs_installed UNIT: its process is the program that is on the disk now.
runs_installed() { [ "/proc/$(property MainPID "$1")/exe" -ef "$(command -v "$1")" ]; }

# converge CHANGES CLASS...: a dry run changes nothing and predicts the run, and a second run changes nothing.
converge() {
    local changes=$1 before predicted applied
    shift
    before=$(etc_state)
    predicted=$(apply --test "$@") || fail "$predicted"
    same "$(etc_state)" "$before"
    applied=$(apply "$@") || fail "$applied"
    same "$(grep '^changed' <<<"$applied")" "$(grep '^changed' <<<"$predicted")"
    [ "$changes" = any ] || same "$(grep -c '^changed' <<<"$applied")" "$changes"
    applied=$(apply "$@") || fail "$applied"
    [[ $applied == *' 0 changed, 0 failed' ]] || fail "$applied"
    echo "ok: $*: ${predicted##*$'\n'}"
}

# refuses TEXT CLASS...: the run fails, and says TEXT.
refuses() {
    local text=$1 out
    shift
    if out=$(apply "$@"); then fail "$out"; fi
    [[ $out == *"$text"* ]] || fail "$out"
    echo "ok: $*: $text"
}

# make_squashed_share DIR: mounts GlusterFS, whose server squashes root, on /mnt. DIR in it is private to keeper, uid 301.
make_squashed_share() {
    local cache volume=(gluster --mode=script volume)
    local mount=(mount -t glusterfs -o 'attribute-timeout=0,entry-timeout=0' node1:/share /mnt)
    apt-get -qq install -y --no-install-recommends glusterfs-server glusterfs-client >/dev/null 2>&1
    groupadd -r -g 301 keeper
    useradd -r -u 301 -g 301 keeper
    systemctl start glusterd
    "${volume[@]}" create share node1:/srv/brick force
    # With these caches, root can read what the server would refuse.
    for cache in quick-read io-cache read-ahead open-behind stat-prefetch write-behind readdir-ahead; do
        "${volume[@]}" set share "performance.$cache" off
    done
    "${volume[@]}" start share
    "${mount[@]}"
    install -d -o keeper -g keeper -m 700 "/mnt/$1"
    umount /mnt
    "${volume[@]}" set share server.root-squash on
    "${mount[@]}"
} >/dev/null
