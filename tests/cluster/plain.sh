#!/bin/bash
# The cluster with its classes in written order, and then with bad values in its data.
# shellcheck source=tests/cluster/prelude.sh
. "$(dirname "$0")/prelude.sh"
build_and_check false

checked=(/etc/slurm/slurm.conf /etc/fail2ban/jail.d/reeve.local /etc/caddy/Caddyfile /etc/sssd/sssd.conf)
before=$(th exec login1 cksum "${checked[@]}")
th exec master sh -c "mkdir -p $site/data/nodes && cat >$site/data/nodes/login1.yaml" <<'END'
profile::slurm::base::config_addendum: NoSuchSetting=1
profile::fail2ban::jails: {other: {enabled: true, filter: no-such-filter}}
profile::reverse_proxy::subdomains: {jupyter: 'ftp://127.0.0.1:1/path'}
profile::sssd::client::domains: {other: {id_provider: ldap, no_such_option: 1}}
END
if said=$(reeve run login1); then fail "$said"; fi
same "$(sql "SELECT count(DISTINCT name) FROM results WHERE status = 'failed' AND comment LIKE '%check_cmd refused%'")" 3
# Its settings are secret, and so is what its checker said.
same "$(sql "SELECT DISTINCT name FROM results WHERE status = 'failed' AND comment LIKE '%withheld%' AND name LIKE '/etc/sssd/%'")" \
    /etc/sssd/sssd.conf
same "$(th exec login1 cksum "${checked[@]}")" "$before"
same "$(th exec login1 systemctl is-active fail2ban caddy sssd ssh | xargs)" 'active active active active'
echo 'ok: a bad value fails its state, and leaves the file and the service as they were'
