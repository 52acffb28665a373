#!/bin/bash
# The classes of the library that the cluster in ../cluster does without, by what they leave on a host.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
on_test_host postfix opendkim openssl ceph-common fail2ban python3-systemd waagent udev dnf createrepo-c

mkdir -p /opt/stack && echo 'STACK=loaded' >/opt/stack/init
echo 'nodes: {node1: {tags: [public]}}' >$site/inventory.yaml
apt-get -qq install -y openssl >/dev/null 2>&1
cat >$site/data/common.yaml <<END
profile::mail::base::origin: example.org
profile::mail::dkim::private_key: |
$(openssl genrsa 2048 | sed 's/^/  /')
profile::software_stack::initial_profile: /opt/stack/init
profile::software_stack::lmod_default_modules: [gcc/9, mpi]
profile::software_stack::extra_site_env_vars: {SITE: "it's \$HOME"}
profile::fail2ban::ignoreip: [192.0.2.0/24]
profile::fail2ban::jails: {doors: {enabled: true, filter: doors, maxretry: 1}}
profile::fail2ban::filters:
  doors:
    Definition: {failregex: "knock from <HOST>\$\nkick from <HOST>\$", journalmatch: SYSLOG_IDENTIFIER=door}
END

converge any profile::cvmfs::alien_cache profile::software_stack
same "$(stat -c '%u %g %G %a' /scratch/cvmfs_alien_cache)" '13000004 8000131 cvmfs-reserved 770'
# shellcheck disable=SC2016 # for the other shell
show='. /etc/profile.d/z-01-site.sh; echo "$STACK,$LMOD_SYSTEM_DEFAULT_MODULES,$SITE"'
same "$(runuser -u cvmfs -- sh -c "$show")" "loaded,gcc/9:mpi,it's \$HOME"
same "$(sh -c "$show")" ,,

converge any profile::mail
sendmail someone@example.net <<<'Subject: signed'
signed() { postcat -h /var/spool/postfix/deferred/*/* | grep 'DKIM-Signature.*d=example.org'; }
await signed

converge any profile::fail2ban
await fail2ban-client status doors
logger -t door 'kick from 192.0.2.7'
logger -t door 'kick from 198.51.100.7'
await sh -c 'ip route | grep "unreachable 198.51.100.7"'
same "$(ip route | grep -c unreachable)" 1

# The agent is masked, since it would ask for Azure's metadata.
systemctl -q mask walinuxagent waagent
apt-get -qq install -y waagent >/dev/null 2>&1
converge any profile::base::azure profile::base::powertools profile::ceph::client::install
if dpkg -s waagent >/dev/null 2>&1; then fail 'the guest agent is still there'; fi
test -s /etc/udev/rules.d/66-azure-storage.rules
ceph --version

apt-get -qq install -y dnf createrepo-c >/dev/null 2>&1
mkdir -p /etc/yum.repos.d /srv/empty && createrepo_c -q /srv/empty
printf '%s\n' '[powertools]' baseurl=file:///srv/empty enabled=0 >/etc/yum.repos.d/Rocky-PowerTools.repo
rm /etc/os-release
printf '%s\n' ID=rocky 'ID_LIKE="rhel centos fedora"' VERSION_ID=8.10 >/etc/os-release
echo releasever=8 >>/etc/dnf/dnf.conf
converge 1 profile::base::powertools
same "$(xargs </etc/yum.repos.d/Rocky-PowerTools.repo)" '[powertools] baseurl=file:///srv/empty enabled=1'
