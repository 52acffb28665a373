#!/bin/bash
# Tests packages, services and the class library for real, on a throw-away host with systemd. Run as root.
#
#   tests/hosts.sh BUILD
#
# TEST_HOSTS_IMAGE names an image to reuse, and TEST_HOSTS_DIR a place for the host; see test-hosts.sh.
set -euo pipefail
build=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
th() { "$here/test-hosts.sh" "$@"; }

scratch=$(mktemp -dp /dev/shm)
export TEST_HOSTS_DIR=${TEST_HOSTS_DIR:-$scratch}
trap 'th down && rm -rf --one-file-system "$scratch"' EXIT

libraries=(libzmq5 libsodium23 libyaml-0-2 libjansson4 libsqlite3-0 libssl3)
[ -d "${TEST_HOSTS_IMAGE:-$TEST_HOSTS_DIR}/base" ] || th build
th repo "${libraries[@]}" openssh-server sudo cron
th up node1
th exec node1 sh -c "apt-get -qq update && apt-get -qq install -y ${libraries[*]}" >/dev/null 2>&1
tar -C "$build" -c bin/reeve share | th exec node1 tar -C /usr/local --keep-directory-symlink -x
th exec node1 sh -c 'cat >/root/checks.sh' <"$here/hosts-checks.sh"
th exec node1 bash /root/checks.sh
