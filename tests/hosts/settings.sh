#!/bin/bash
# Crontabs, kernel parameters, the time zone and locales, as the real cron and systemd see them.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
on_test_host cron dbus locales tzdata
apt-get -qq install -y cron dbus locales tzdata >/dev/null 2>&1
systemctl start dbus

printf '@daily /bin/true\n' >$site/classes/tab
cat >$site/classes/settings.sls <<'END'
ada: user.present
/bin/true job:
  cron.present: [user: ada, minute: random, dayweek: MON, comment: why]
MAILTO:
  cron.env_present: [user: ada]
salt://tab: cron.file
net.ipv4.ip_default_ttl:
  sysctl.present: [value: 77]
Europe/Oslo: timezone.system
nb_NO.utf8: locale.present
nb_NO.UTF-8: locale.system
END
converge 8 settings
same "$(crontab -l)" '@daily /bin/true'
same "$(crontab -u ada -l | grep -cE '^MAILTO=""$|^[0-9]+ \* \* \* mon /bin/true job$')" 2
echo 64 >/proc/sys/net/ipv4/ip_default_ttl
/lib/systemd/systemd-sysctl --prefix=net.ipv4.ip_default_ttl
same "$(cat /proc/sys/net/ipv4/ip_default_ttl)" 77
same "$(timedatectl show -p Timezone --value) $(date -d @0 +%Z)" 'Europe/Oslo CET'
locale-gen >/dev/null
same "$(LANG=nb_NO.UTF-8 LC_ALL='' date -d @0 +%A)" torsdag
[[ $(localectl status) == *LANG=nb_NO.UTF-8* ]] || fail "$(localectl status)"

cat >$site/classes/gone.sls <<'END'
/bin/true job:
  cron.absent: [user: ada]
MAILTO:
  cron.env_absent: [user: ada]
END
converge 2 gone
same "$(crontab -u ada -l | grep -vc '^#')" 0

echo '/bin/true: {cron.present: [user: ada, minute: 99]}' >$site/classes/bad.sls
refuses 'bad minute' bad
same "$(crontab -u ada -l | grep -vc '^#')" 0
echo 'vm.swappiness: {sysctl.present: [value: 17]}' >$site/classes/bad.sls
refuses 'Read-only file system' bad
same "$(cat /etc/sysctl.d/99-salt.conf)" 'net.ipv4.ip_default_ttl = 77'
