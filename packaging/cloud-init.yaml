#cloud-config
# Installs Reeve's agent, joins a master, and ends after the first good run. The image's repositories must have the
# package. The host joins under its host name, and keeps trying if the master is not up yet.
packages: [reeve-agent]

write_files:
  - path: /etc/reeve/agent.yaml
    permissions: '0600'
    # From: reeve token create --name 'node*' --uses 100 --ttl 1d
    content: |
      join: 'reeve1:...'

runcmd:
  - [systemctl, enable, --now, reeve-agent]
  - [reeve-agent, --await-ready, 30m]
