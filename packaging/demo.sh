#!/bin/sh
# demo.sh BUILD [stop]: a master and three agents on the starter site, all inside BUILD/demo.
# Each agent is confined to a directory that stands for its host, and all traffic stays on loopback.
set -eu

[ -d "$1" ] || exit 0
build=$(realpath "$1")
demo=$build/demo
nodes='mgmt1 node1 node2'
export PATH="$build/bin:$PATH" REEVE_STATE_DIR="$demo/master"

is_ours() {
    grep -qsaF "$demo/" "/proc/$1/cmdline"
}

stop() {
    for file in "$demo"/*.pid; do
        [ -f "$file" ] || continue
        pid=$(cat "$file")
        if is_ours "$pid"; then kill "$pid"; fi
        while is_ours "$pid"; do sleep 0.1; done
        rm "$file"
    done
}

# launch NAME COMMAND...
launch() {
    name=$1
    shift
    nohup "$@" --config /dev/null </dev/null >"$demo/$name.log" 2>&1 &
    echo $! >"$demo/$name.pid"
}

# await WHAT COMMAND...
await() {
    what=$1
    shift
    for _ in $(seq 300); do
        if "$@" >/dev/null 2>&1; then return; fi
        sleep 0.1
    done
    echo "The demo gave up waiting for $what. The logs say:" >&2
    tail "$demo"/*.log >&2
    exit 1
}

has_reported() {
    reeve sql "SELECT run FROM runs WHERE node = '$1'" | grep -q .
}

say() {
    printf '\n== %s\n' "$*"
}

# Prints a command line and runs it.
show() {
    printf '$ %s\n' "$1"
    (cd "$demo" && eval "$1")
}

stop
[ "${2:-}" != stop ] || exit 0
trap stop EXIT
rm -rf "$demo"
mkdir "$demo"
reeve init "$demo/site" >/dev/null

say "A master starts on the site that 'reeve init' wrote in $demo/site."
launch master reeve-master --site "$demo/site" --state-dir "$REEVE_STATE_DIR" --listen 127.0.0.1:0 --web 0
await "the master" reeve nodes

say "Three agents join with one token, pull their catalogs and converge."
join=$(reeve token create --uses 3)
for node in $nodes; do
    mkdir -p "$demo/hosts/$node/etc"
    launch "$node" reeve-agent --state-dir "$demo/agents/$node" --root "$demo/hosts/$node" --name "$node" --join "$join"
done
for node in $nodes; do await "$node" has_reported "$node"; done
show "reeve nodes"
show "cat hosts/node1/etc/motd"

say "Someone edits a file by hand. A dry run finds it, and a run repairs it."
show "echo 'Back in five minutes.' >hosts/node1/etc/motd"
show "reeve run 'node*' --test"
show "reeve run 'node*'"

say "Every run is in SQLite."
show "reeve sql 'SELECT node, started, test, status, changed, ok FROM runs ORDER BY started'"
show "reeve results node1 --last"

trap - EXIT
cat <<TEXT

== The demo is still running. Its fleet page is at
  $(reeve web)
To explore it from a shell:
  cd '$demo'
  export PATH='$build/bin':"\$PATH" REEVE_STATE_DIR='$REEVE_STATE_DIR'
  \$EDITOR site/data/common.yaml; reeve run '*' --test; reeve run '*'
  reeve lookup motd::text --site site --node node2 --explain
  reeve --help
To stop it, in the source directory:
  make demo-stop
TEXT
