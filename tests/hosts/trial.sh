#!/bin/bash
# A new user's way through docs/install.md, on empty hosts: the five commands, a relay, and then removal.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
page=$here/../../docs/install.md
offer
boot_empty deb master host relay late
"$here/../../packaging/install-deps.sh" audit
quietly lintian --allow-root --fail-on error "$REEVE_BUILD"/packages/*.deb

on() { th exec "$1" bash -ec "cd /root; $2" </dev/null; }
reeve() { th exec master reeve "$@"; }
refused() {
    local out
    if out=$(on "$1" "$2" 2>&1); then fail "$2: $out"; fi
    [[ $out == *"$3"* ]] || fail "$2: $out"
}

mapfile -t steps < <(example "$page" 'A master and a host')
[[ ${#steps[@]} -le 5 ]] || fail "${#steps[@]} commands"
for step in "${steps[@]}"; do
    [[ $step =~ ^(.*[^ ])\ +#\ on\ the\ ([a-z]+) ]] || fail "$step"
    command=${BASH_REMATCH[1]} host=${BASH_REMATCH[2]}
    if [[ $command == *reeve1:...* ]]; then
        [[ $pasted == "${command%%...*}"* ]] || fail "the page shows $command, but the master printed $pasted"
        command=$pasted
    fi
    printed=$(on "$host" "$command" 2>"$TEST_HOSTS_DIR/errors") || fail "$command: $(<"$TEST_HOSTS_DIR/errors")"
    case $command in
    *'token create'*) pasted=$printed ;;
    apt*) same "$(on "$host" 'ss -Hltn; systemctl list-units --no-legend "reeve*"')" '' ;;
    esac
done
await answers 'SELECT node, status FROM runs' host,changed
same "$(on host 'tail -1 /etc/motd')" 'This is host.'
secret=${pasted##*/}
same "$(on host "grep -rlsF -e '${secret%\'}' /etc /var /run || true; ps -o args= -C reeve-agent")" /usr/bin/reeve-agent
same "$(on host "dpkg-query -W 'libsqlite3*' 'libmicrohttpd*' 2>/dev/null" || true)" ''
th stop host
th up host
await answers 'SELECT count(*) FROM runs' 2
echo 'ok: five commands converge a host, and the agent is back after a boot'

quietly on relay 'apt-get install -y ./reeve-relay_*.deb'
quietly on relay "$(example "$page" 'A relay' | sed "s|reeve1:\.\.\.|$(reeve token create --relay '*')|")"
for role in master relay; do
    same "$(on $role "ps -o user:20=,group:20= -C reeve-$role" | xargs)" "reeve-$role reeve-$role"
    on $role "systemd-analyze security --threshold=19 reeve-$role" | tail -1
    same "$(on $role "systemd-analyze verify --man=no reeve-$role.service" 2>&1)" ''
done
echo 'ok: the master and a relay run as their own users'

quietly on late 'apt-get install -y ./reeve-agent_*.deb'
await reeve token create --via relay
line=$(reeve token create --command --approve --via relay)
refused host "$line" 'running already'
refused late "$pasted" 'used up'
refused late "$line --interval 5m" '--interval would not reach the unit'
refused late 'systemctl is-enabled reeve-agent' disabled
on late "$line --name later" &
await reeve key accept later
wait $!
await answers "SELECT status FROM runs WHERE node = 'later'" changed
quietly reeve key revoke later
await on late '! systemctl is-active reeve-agent'
quietly on late "$(reeve token create --command --replace --name later --via relay)"
await reeve ping later
echo 'ok: --enable waits for approval, enables nothing that could not join, and brings a revoked host back'

keys() { on "$1" 'cat /var/lib/reeve/*/keys/* | cksum'; }
on master 'echo "motd::text: Ours." >/etc/reeve/site/data/nodes/host.yaml'
await on host 'grep Ours /etc/motd'
first_runs=$(sql 'SELECT run FROM runs ORDER BY started LIMIT 3')
for pair in master:master host:agent relay:relay; do
    host=${pair%:*} package=reeve-${pair#*:}
    before=$(keys "$host")
    for verb in remove purge; do
        quietly on "$host" "apt-get $verb -y $package"
        await on "$host" "! pgrep -x $package"
        same "$(keys "$host")" "$before"
    done
    refused "$host" "ls /etc/systemd/system/*/$package.service" 'No such file'
    quietly on "$host" "apt-get install -y ./${package}_*.deb; systemctl start $package"
done
await reeve ping host,later
same "$(sql 'SELECT run FROM runs ORDER BY started LIMIT 3')" "$first_runs"
quietly on master 'grep Ours /etc/reeve/site/data/nodes/host.yaml'
echo 'ok: keys, results and the site outlast removal and purge'
