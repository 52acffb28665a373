#!/bin/bash
# Runs the scripts in hosts/, which test states for real, each on throw-away hosts with systemd. Run as root.
#
#   tests/hosts.sh BUILD [GLOB]
#
# TEST_HOSTS_IMAGE names an image to reuse, and TEST_HOSTS_DIR a place for the hosts; see test-hosts.sh.
# TEST_SCRIPTS names another folder than hosts.
set -euo pipefail
REEVE_BUILD=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
th() { "$here/test-hosts.sh" "$@"; }

scratch=$(mktemp -dp /dev/shm)
export REEVE_BUILD TEST_HOSTS_DIR=${TEST_HOSTS_DIR:-$scratch}
trap 'th down && rm -rf --one-file-system "$scratch"' EXIT
[ -d "${TEST_HOSTS_IMAGE:-$TEST_HOSTS_DIR}/base" ] || th build

export SKIPPED=77 # the status of a script that lacks what it needs
passed=0 skipped=0 failed=()
for script in "$here/${TEST_SCRIPTS:-hosts}"/*.sh; do
    name=$(basename "$script" .sh)
    # shellcheck disable=SC2053 # the glob is meant to match
    [[ $name != prelude && $name == ${2:-*} ]] || continue
    echo "== $name"
    status=0
    bash "$script" || status=$?
    case $status in
    0) passed=$((passed + 1)) ;;
    "$SKIPPED") skipped=$((skipped + 1)) ;;
    *) failed+=("$name") ;;
    esac
    th down
done
echo "$passed passed, $skipped skipped, ${#failed[@]} failed${failed[*]:+: ${failed[*]}}"
[[ $((passed + skipped)) -gt 0 && ${#failed[@]} -eq 0 ]]
