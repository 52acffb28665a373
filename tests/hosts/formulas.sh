#!/bin/bash
# Five public formulas, unchanged, converge and leave their services running. Nothing is fetched: REEVE_FORMULAS names a
# directory with your clones of saltstack-formulas' rsyslog-formula, fail2ban-formula and so on.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
formulas=({rsyslog,fail2ban,cron,sudoers,logrotate}-formula)

if ! inside; then
    if [ -z "${REEVE_FORMULAS:-}" ]; then
        echo "skipped: set REEVE_FORMULAS to a directory with clones of ${formulas[*]}"
        exit "$SKIPPED"
    fi
    offer rsyslog fail2ban cron sudo logrotate
    boot node1
    tar -C "$REEVE_FORMULAS" --exclude-vcs -c "${formulas[@]}" | th exec node1 tar -C $site --no-same-owner -x
    th exec node1 bash /root/tests/formulas.sh
    exit
fi

printf '%s\n' class_paths: "${formulas[@]/#/- }" >$site/reeve.yaml
cat >$site/hiera.yaml <<'END'
version: 5
hierarchy:
  - {name: pillar, data_hash: pillar_data, path: pillar.sls}
END
# pillar RETRIES AUTH_LOG
pillar() {
    cat >$site/data/pillar.sls <<END
site::all: [rsyslog, fail2ban, cron, sudoers, sudoers.included, logrotate, logrotate.config, logrotate.jobs]
rsyslog:
  listenudp: true
  filemode: '0640'
fail2ban:
  config: {loglevel: NOTICE}
  jails:
    DEFAULT: {bantime: 900, banaction: dummy}
    sshd: {enabled: 'true', maxretry: $1, logpath: $2}
  filters:
    portal:
      config:
        Definition: {failregex: 'refused <HOST>$'}
cron:
  tasks:
    scratch: {name: find /scratch -mtime +30, user: root, minute: 17, hour: 3, comment: old files}
  env:
    mail: {name: MAILTO, value: operators}
sudoers:
  users:
    root: ['ALL=(ALL:ALL) ALL']
  defaults:
    generic: [env_reset]
  included_files:
    backups:
      users:
        backup: ['ALL=(root) NOPASSWD: /usr/bin/id']
logrotate:
  default_config: {weekly: true, rotate: 9, create: true}
  jobs:
    portal:
      path: [/var/log/portal/*.log]
      config: [daily, missingok, rotate 5]
END
}

processes() { systemctl show -p ActiveState -p MainPID rsyslog fail2ban cron | xargs; }
stay_running() {
    local before
    before=$(processes)
    sleep 5
    same "$(processes)" "$before"
    same "$(systemctl is-active rsyslog fail2ban cron | xargs)" 'active active active'
}

pillar 4 /var/log/auth.log
out=$(apply --test) || fail "$out"
[ ! -e /etc/rsyslog.conf ] || fail 'the dry run installed something'
# Until somebody logs in, there is no log for fail2ban to read.
touch /var/log/auth.log
out=$(apply) || fail "$out"
echo "ok: the first run: ${out##*$'\n'}"
stay_running
converge 0
logger -n 127.0.0.1 -d 'by way of UDP'
timeout 20 sh -c 'until grep -qs "by way of UDP" /var/log/syslog; do sleep 0.1; done'
same "$(fail2ban-client get sshd maxretry)" 4
same "$(crontab -l | grep -cE '^17 3 \* \* \* find /scratch|^MAILTO=operators$')" 2
same "$(runuser -u backup -- sudo -n id -u)" 0
out=$(logrotate -d /etc/logrotate.conf 2>&1) || fail "$out"
[[ $out == *'/var/log/portal/*.log'?' after 1 days (5 rotations)'* ]] || fail "$out"

echo "a change of data restarts what reads it"
pillar 6 /var/log/auth.log
converge 2
stay_running
same "$(fail2ban-client get sshd maxretry)" 6

echo "fail2ban starts, and only then finds that it has no log"
pillar 6 /var/log/none
refuses 'did not stay up'
