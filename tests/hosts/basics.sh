#!/bin/bash
# The class library, a package and a unit, on a bare host.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
on_test_host openssh-server sudo cron

# The library, on a bare host.
cat >$site/data/common.yaml <<'END'
terraform:
  data: {domain_name: example.org}
  instances: {node1: {local_ip: 10.77.0.11}, mgmt1: {local_ip: 10.77.0.10}}
profile::users::local::users:
  ada:
    groups: [adm, wheel]
    sudoer: true
    authenticationmethods: publickey
    public_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB ada]
END
converge any profile::users::local profile::ssh::base profile::base::etc_hosts
same "$(getent hosts mgmt1 | xargs)" '10.77.0.10 mgmt1.int.example.org mgmt1'
same "$(id -Gn ada | xargs -n1 | sort | xargs)" 'ada adm wheel'
same "$(runuser -u ada -- sudo -n id -u)" 0
same "$(sshd -T -C user=ada | grep ^authenticationmethods)" 'authenticationmethods publickey'
same "$(sshd -T -C user=root | grep ^authenticationmethods)" 'authenticationmethods any'
same "$(sshd -T | grep -E '^(kexalgorithms|macs|hostkeyalgorithms)' | grep -cE 'nistp|sha1|umac-64')" 0

ssh-keygen -q -t ed25519 -N '' -f /root/key
login() { ssh -q -i /root/key -o BatchMode=yes -o StrictHostKeyChecking=no ada@localhost id -un; }
cat /root/key.pub >>/ada/.ssh/authorized_keys
same "$(login)" ada
converge 1 profile::users::local
same "$(login || true)" ''

sed -i 's/methods: publickey/methods: nonsense/' $site/data/common.yaml
refuses 'check_cmd refused' profile::users::local
sshd -t
sed -i '/authenticationmethods\|sudoer/d' $site/data/common.yaml
converge 3 profile::users::local
same "$(runuser -u ada -- sudo -n id -u 2>/dev/null || true)" ''

# Packages.
echo 'cron: {pkg.installed: [hold: true], service.running: [enable: false]}' >$site/classes/cron.sls
converge 2 cron
same "$(apt-mark showhold) $(systemctl is-active cron) $(systemctl is-enabled cron)" 'cron active disabled'
echo 'cron: {pkg.installed: [hold: false], service.running: [enable: true, unmask: true]}' >$site/classes/cron.sls
systemctl -q mask --now cron
converge 2 cron
same "$(apt-mark showhold) $(systemctl is-active cron) $(systemctl is-enabled cron)" ' active enabled'
echo 'no-such-package: pkg.installed' >$site/classes/bad.sls
refuses 'Unable to locate package' bad

# A unit of the site's own: started once, restarted once for two changes, and reloaded when it asks for that.
cat >$site/classes/app.sls <<'END'
{% param release: Integer %}
{% param reload: Boolean = false %}
/etc/app.conf: {file.managed: [contents: "{{ release }}"]}
/etc/systemd/system/app.service:
  file.managed:
    - contents: |
        [Service]
        ExecStartPre=sh -c 'echo start{{ release }} >>/run/app.log'
        ExecStart=sleep infinity
        ExecReload=sh -c 'echo reload{{ release }} >>/run/app.log'
        [Install]
        WantedBy=multi-user.target
app: {service.running: [enable: true, reload: {{ reload }}, watch: [file: /etc/*app.*]]}
END
for data in '{app::release: 1}' '{app::release: 2}' '{app::release: 3, app::reload: true}'; do
    echo "$data" >$site/data/common.yaml
    converge 3 app
done
same "$(xargs </run/app.log) $(systemctl is-enabled app)" 'start1 start2 reload3 enabled'

printf '[Service]\nExecStart=false\n' >/etc/systemd/system/dies.service
echo 'dies: {service.running: [init_delay: 1]}' >$site/classes/bad.sls
refuses 'not as declared: running' bad
echo 'no-such-unit: service.running' >$site/classes/bad.sls
refuses 'does not exist' bad
