#!/bin/bash
# The cloud-init example, at a real boot. Its only data source is a directory on the host.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
offer cloud-init dpkg-dev
boot_empty deb master node1

quietly th exec master sh -ec 'apt-get install -y /root/reeve-master_*.deb; systemctl start reeve-master'
join=$(th exec master reeve token create --name 'node*')
th exec master systemctl stop reeve-master
seed=/var/lib/cloud/seed/nocloud
quietly th exec node1 bash -e <<END
mkdir -p /etc/cloud/cloud.cfg.d $seed /srv/ours
printf '%s\n' 'datasource_list: [NoCloud]' 'network: {config: disabled}' 'apt: {preserve_sources_list: true}' \
    'growpart: {mode: "off"}' 'resize_rootfs: false' 'locale: false' >/etc/cloud/cloud.cfg.d/99-test.cfg
echo '{instance-id: one, local-hostname: node1}' >$seed/meta-data
apt-get install -y cloud-init dpkg-dev </dev/null
cd /srv/ours && cp /root/reeve-agent_*.deb . && dpkg-scanpackages . >Packages
echo 'deb [trusted=yes] file:/srv/ours ./' >/etc/apt/sources.list.d/ours.list
END
th exec master sed "s|reeve1:\.\.\.|$join|" /usr/share/reeve/cloud-init.yaml | th exec node1 install -m 600 /dev/stdin $seed/user-data
th exec node1 cloud-init schema --config-file $seed/user-data

th stop node1
th up node1 &
await th exec node1 systemctl is-active reeve-agent
same "$(th exec node1 cloud-init status | xargs)" 'status: running'
th exec master systemctl start reeve-master
wait $!
same "$(th exec node1 cloud-init status --wait | tail -1)" 'status: done'
same "$(th exec node1 head -1 /etc/motd)" 'Welcome to the demo cluster.'
same "$(th exec node1 runuser -u nobody -- grep -rlsF "${join##*/}" /etc /var /run || true)" ''
echo 'ok: cloud-init joins a master that comes up later, and ends after the first good run'
