#!/bin/bash
# Two tiers of relays, each a unit under a user of its own, across three networks with no route between them.
#
#   mgmt ── 10.1.0/24 ── site ── 10.2.0/24 ── racka, rackb ── 10.3.0/24 ── node1, node2
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
offer
boot mgmt site racka rackb node1 node2

# plug HOST ADDRESS...: those are its only addresses.
plug() {
    local host=$1 address
    shift
    th exec "$host" ip -4 address flush dev eth0
    for address; do th exec "$host" ip address add "$address/24" dev eth0; done
}
# name_racks ADDRESS ADDRESS: what the nodes resolve racka and rackb to.
name_racks() {
    local node
    for node in node1 node2; do printf '%s racka\n%s rackb\n' "$@" | th exec $node tee /etc/hosts >/dev/null; done
}
# serve HOST ROLE OPTION...: all but an agent run as a system user.
serve() {
    local host=$1 role=$2 user=root
    shift 2
    if [ "$role" != agent ]; then
        user=reeve-$role
        th exec "$host" useradd --system "$user"
    fi
    th exec "$host" tee "/etc/systemd/system/reeve-$role.service" >/dev/null <<UNIT
[Service]
User=$user
StateDirectory=reeve/$role
StateDirectoryMode=0700
ExecStart=/usr/local/bin/reeve-$role $*
UNIT
    th exec "$host" systemctl start "reeve-$role"
}
reeve() { th exec mgmt reeve "$@"; }
on_nodes() { th exec node1 "$@" && th exec node2 "$@"; }
both_behind() { [ "$(reeve ping "R@$1" --json | grep -c '"status": "ok"')" = 2 ]; }
enrolled() { [ -n "$(sql "SELECT 1 FROM relays WHERE relay = '$1'")" ]; }

plug mgmt 10.1.0.1
plug site 10.1.0.2 10.2.0.1
plug racka 10.2.0.2 10.3.0.1
plug rackb 10.2.0.3 10.3.0.2
plug node1 10.3.0.11
plug node2 10.3.0.12
name_racks 10.3.0.1 10.3.0.2
th exec site ping -c1 -W5 10.1.0.1 >/dev/null
for host in racka node1; do
    if th exec $host ping -c1 -W1 10.1.0.1 >/dev/null 2>&1; then fail "$host can reach the master"; fi
done

th exec mgmt bash -e <<END
cd $site
echo 'site::all: [plain]' >data/common.yaml
seq -f 'legible line %g' 100000 >classes/large
cat >classes/plain.sls <<'SLS'
/etc/legible-small: {file.managed: [contents: 'legible {{ trusted.certname }}']}
/etc/legible-large: {file.managed: [source: 'salt://large']}
SLS
cat >classes/slow.sls <<'SLS'
slow: {cmd.run: [name: 'echo run >>/root/begun; until test -e /root/gate; do sleep 0.1; done']}
SLS
END
serve mgmt master --site $site --listen 10.1.0.1:7460
await reeve relay list
serve site relay --listen 10.2.0.1:7461 --join "$(reeve token create --relay 'node*')"
await enrolled site
for rack in racka rackb; do
    serve $rack relay --listen 0.0.0.0:7461 --join "$(reeve token create --relay 'node[1-2]' --via site)"
    await enrolled $rack
done
join=$(reeve token create --via racka,rackb --uses 2)
for node in node1 node2; do serve $node agent --interval off --join "$join"; done
await both_behind racka

reeve run R@site >/dev/null
same "$(on_nodes cat /etc/legible-small | xargs)" 'legible node1 legible node2'
same "$(th exec node2 cat /etc/legible-large | cksum)" "$(th exec mgmt cat $site/classes/large | cksum)"
reeve run R@site >/dev/null
same "$(sql 'SELECT status FROM runs ORDER BY started')" 'changed changed ok ok'
same "$(th exec mgmt ss -Htn state established | wc -l)" 1
reeve relay list
echo 'ok: nodes that cannot reach the master converge, over one connection to it'

for host in site racka; do
    [ "$(th exec $host du -sk /var/lib/reeve/relay/objects | cut -f1)" -gt 1800 ] || fail "$host has not cached the file"
    same "$(th exec $host grep -rlaE 'legible|file\.managed|node[12]' /var/lib/reeve/relay || true)" ''
done
echo "ok: a relay's directory holds nothing legible"

# kill_in_mid_job HOST: both nodes end a run and a command while that relay is dead. Sets jobs.
kill_in_mid_job() {
    local start=(--async --json) run command
    on_nodes rm -f /root/gate /root/begun
    run=$(reeve run '*' --class slow "${start[@]}")
    command=$(reeve exec '*' "${start[@]}" -- sh -c 'echo exec >>/root/begun; until test -e /root/gate; do sleep 0.1; done')
    mapfile -t jobs < <(sed -n 's/.*"job": "\([0-9a-f]*\)".*/\1/p' <<<"$run"$'\n'"$command")
    same ${#jobs[@]} 2
    await on_nodes awk 'END { exit NR < 2 }' /root/begun
    th exec "$1" systemctl kill -s KILL reeve-relay
    on_nodes touch /root/gate
}
each_ran_once() {
    local job
    for job in "${jobs[@]}"; do reeve job follow "$job" >/dev/null; done
    same "$(sql "SELECT node FROM runs WHERE job = '${jobs[0]}' ORDER BY 1")" 'node1 node2'
    same "$(on_nodes sort /root/begun | xargs)" 'exec run exec run'
}

kill_in_mid_job racka
each_ran_once
await both_behind rackb
echo 'ok: with one of two relays killed, a job ends by way of the other'

kill_in_mid_job site
await on_nodes sh -c 'ls /var/lib/reeve/agent/spool/[0-9]*'
th exec site systemctl start reeve-relay
each_ran_once
echo 'ok: with the only relay of a tier killed, the reports wait for it'

plug racka 10.2.0.2 10.3.0.3
name_racks 10.3.0.3 10.3.0.2
th exec racka systemctl start reeve-relay
th exec rackb systemctl stop reeve-relay
await both_behind racka
echo 'ok: nodes find a relay that has a new address'

# No connection ends: the link only falls silent.
cause='relay site is not connected, which cuts off node[1-2]'
blames_site() { [[ $(reeve nodes 2>&1) == *"$cause"* ]]; }
th exec mgmt ip link set eth0 down
await blames_site
if said=$(reeve run '*' 2>&1); then fail "$said"; fi
same "$(grep -cF "$cause" <<<"$said") $(grep -c site <<<"$said")" '1 1'
th exec node1 rm /etc/legible-small
th exec node1 sh -c 'systemctl stop reeve-agent && reeve-agent --once && systemctl start reeve-agent'
same "$(th exec node1 cat /etc/legible-small)" 'legible node1'
th exec mgmt ip link set eth0 up
cached_run_came() { [ "$(sql 'SELECT node, status FROM runs WHERE cached')" = node1,changed ]; }
await cached_run_came
await both_behind site
echo 'ok: a silent link is named as the cause, and what was done meanwhile is reported'
