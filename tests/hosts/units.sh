#!/bin/bash
# The installed units: a master, a relay and an agent on one host, with their sandboxes, watchdogs and reloads.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
if ! inside; then
    offer curl
    boot node1
    stage=$(mktemp -dp "$TEST_HOSTS_DIR")
    make -s -C "$here/../.." -o all install BUILD="$REEVE_BUILD" DESTDIR="$stage"
    tar -C "$stage/usr/local" -c lib | th exec node1 tar -C /usr/local -x
    rm -r "$stage"
    th exec node1 bash /root/tests/units.sh
    exit
fi

units=(reeve-master reeve-relay reeve-agent)
logged() { journalctl -q -o cat -u "$1" "${@:3}" | grep -c -- "$2"; }
has_logged() { [ "$(logged "$1" "$2")" -ge "${3:-1}" ]; }
has_a_run() { [ -n "$(sql "SELECT 1 FROM runs WHERE status = '$1'")" ]; }

systemd-sysusers
useradd --user-group olga
mkdir /etc/reeve
echo 'site::all: [greeting]' >$site/data/common.yaml
echo '/etc/greeting: {file.managed: [contents: hello]}' >$site/classes/greeting.sls
printf '%s\n' "site: $site" 'listen: 127.0.0.1:7460' 'operator_group: olga' 'web: 127.0.0.1:7470' >/etc/reeve/master.yaml
for unit in "${units[@]}"; do
    mkdir "/etc/systemd/system/$unit.service.d"
    printf '[Service]\nWatchdogSec=6s\nRestartSec=0\n' >"/etc/systemd/system/$unit.service.d/quick.conf"
done
systemctl daemon-reload
systemd-analyze verify --man=no "${units[@]/%/.service}"

# No wait between these: started means ready.
systemctl start reeve-master
printf '%s\n' "join: $(reeve token create --relay '*')" 'name: east' 'listen: 127.0.0.1:7461' >/etc/reeve/relay.yaml
systemctl start reeve-relay
await reeve token create --via east
printf '%s\n' "join: $(reeve token create --via east)" >/etc/reeve/agent.yaml
systemctl start reeve-agent
await has_a_run changed
same "$(cat /etc/greeting)" hello
same "$(stat -c %U:%G /var/lib/reeve/{master,relay,agent} | xargs)" \
    'reeve-master:reeve-master reeve-relay:reeve-relay root:root'
runuser -u olga -- reeve run node1
reeve backup /root/backup
quietly apt-get install -y curl
quietly curl -f "$(reeve web)"
same "$(sql "SELECT count(*) FROM audit WHERE operator LIKE '%olga%'")" 1
for unit in reeve-master reeve-relay; do
    systemd-analyze security --threshold=19 $unit | tail -1
done
echo 'ok: the units converge a host'

pids=$(for unit in "${units[@]}"; do property MainPID "$unit"; done)
echo 'intervall: 5m' >>/etc/reeve/agent.yaml
if systemctl reload reeve-agent 2>/dev/null; then fail 'a misspelt setting was reloaded'; fi
await logged reeve-agent "^error: .*agent.yaml:2.*unknown setting 'intervall'" -p err
sed -i '$d' /etc/reeve/agent.yaml
for unit in reeve-master reeve-relay; do
    systemctl reload $unit
    await has_logged $unit '^serving revision\|^listening on' 2
done
await reeve ping node1
echo 'ok: a reload checks the settings first'

# A run that outlasts the watchdog replaces the agent's program and settings, and reloads it twice.
cat >$site/classes/greeting.sls <<'END'
upgrade:
  cmd.run:
    - name: |
        cd /usr/local/bin && cp reeve-agent new && mv new reeve-agent
        echo 'exec: false' >>/etc/reeve/agent.yaml
        systemctl reload reeve-agent && sleep 1 && systemctl reload reeve-agent && sleep 8 && touch /etc/upgraded
    - creates: /etc/upgraded
END
await has_logged reeve-agent '^reloading'
same "$(sql "SELECT status FROM results WHERE id = 'upgrade'")" changed
await reeve ping node1
same "$(readlink "/proc/$(property MainPID reeve-agent)/exe")" /usr/local/bin/reeve-agent
if reeve exec node1 -- true >/dev/null; then fail 'the new setting has no effect'; fi
same "$(for unit in "${units[@]}"; do property MainPID "$unit"; done)" "$pids"
echo 'ok: an agent upgrades itself, and reports that run'

systemctl kill --signal=STOP --kill-who=main "${units[@]}"
for unit in "${units[@]}"; do await has_logged "$unit" 'Watchdog timeout'; done
systemctl kill --signal=CONT --kill-who=main "${units[@]}" || true
await reeve ping node1
for unit in "${units[@]}"; do same "$(property NRestarts "$unit")" 1; done
systemctl stop "${units[@]}"
for unit in "${units[@]}"; do same "$(property ActiveState "$unit")" inactive; done
echo 'ok: the watchdog restarts a daemon that hangs'
