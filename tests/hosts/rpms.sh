#!/bin/bash
# The RPMs' files and scripts. The hosts are Debian's, so what the packages require is only read.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
on_empty_host rpm rpm

site=/etc/reeve/site
quietly apt-get install -y rpm "${libraries[@]}"
for package in reeve-*.rpm; do rpm -qp --requires "$package" | grep -q '^libzmq.so.5' || fail "$package lacks libzmq"; done
if rpm -qp --requires reeve-{agent,relay}-*.rpm | grep 'sqlite\|libcrypto\|microhttpd'; then fail 'they need too much'; fi
quietly rpm -i --force-debian --nodeps reeve-*.rpm
same "$(ss -Hltn)" ''
same "$(id -gn reeve-master) $(id -gn reeve-relay)" 'reeve-master reeve-relay'
systemctl enable -q --now reeve-master
bash -c "$(reeve token create --command)"
reeve-agent --await-ready 2m
same "$(head -1 /etc/motd)" 'Welcome to the demo cluster.'
echo 'ok: the RPMs converge a host'

cat >$site/classes/self.sls <<'END'
upgrade:
  cmd.run: [name: rpm -U --force-debian --nodeps --replacepkgs /root/reeve-agent-*.rpm]
END
before=$(stat -c %i /usr/bin/reeve-agent)
reeve run node1 --class self --timeout 2m
[ "$(stat -c %i /usr/bin/reeve-agent)" != "$before" ] || fail 'the program was not replaced'
await runs_installed reeve-agent
same "$(systemctl is-enabled reeve-agent)" enabled
await reeve ping node1
echo 'ok: an agent upgrades its RPM, and reports that run'

keys=$(cat /var/lib/reeve/*/keys/* | cksum)
quietly rpm -e --force-debian reeve-{agent,master,relay}
await sh -c '! pgrep reeve'
same "$(cat /var/lib/reeve/*/keys/* | cksum)" "$keys"
quietly rpm -i --force-debian --nodeps reeve-master-*.rpm
systemctl start reeve-master
same "$(sql "SELECT status FROM results WHERE id = 'upgrade'")" changed
echo 'ok: keys and results outlast removal'
