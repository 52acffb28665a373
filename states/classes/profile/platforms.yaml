# What differs between the families. The data key profile::platform is merged over a node's entry.
Debian:
  caddy: {packages: [caddy]}
  ceph: {packages: [ceph-common]}
  dkim: {packages: [opendkim]}
  fail2ban: {packages: [fail2ban, python3-systemd]}
  jupyterhub: {packages: [jupyterhub, openssl], pip: []}
  mariadb: {packages: [mariadb-server]}
  nfs:
    client_packages: [nfs-common]
    server_packages: [nfs-kernel-server]
    quota_packages: [quota]
    quota_service: quotarpc
  node_exporter: {packages: [prometheus-node-exporter], service: prometheus-node-exporter}
  openldap:
    packages: [slapd, ldap-utils, openssl]
    directory: /etc/ldap
    user: openldap
    modules: [back_mdb]
  repositories: []
  slurm:
    base_packages: [slurm-client]
    controller_packages: [slurmctld]
    accounting_packages: [slurmdbd]
    node_packages: [slurmd, libpam-slurm]
    pam_module: pam_slurm.so
  ssh: {service: ssh, client_packages: [openssh-client]}
  sssd:
    packages: [sssd-ldap, libnss-sss, libpam-sss]
    services: null  # sockets start them
    authselect: false
  azure: {agent: waagent}

RedHat:
  caddy: {packages: [caddy]}
  ceph: {packages: [ceph-common]}
  dkim: {packages: [opendkim]}
  fail2ban: {packages: [fail2ban-server]}
  jupyterhub:
    packages: [python3-pip, openssl]
    pip: [jupyterhub, notebook, configurable-http-proxy]
  mariadb: {packages: [mariadb-server]}
  nfs:
    client_packages: [nfs-utils]
    server_packages: [nfs-utils]
    quota_packages: [quota-rpc]
    quota_service: rpc-rquotad
  node_exporter: {packages: [node-exporter], service: prometheus-node-exporter}
  openldap:
    packages: [openldap-servers, openldap-clients, openssl]
    directory: /etc/openldap
    user: ldap
    modules: []
  repositories: [epel-release]
  slurm:
    base_packages: [slurm]
    controller_packages: [slurm-slurmctld]
    accounting_packages: [slurm-slurmdbd]
    node_packages: [slurm-slurmd, slurm-pam_slurm]
    pam_module: pam_slurm.so
  ssh: {service: sshd, client_packages: [openssh-clients]}
  sssd:
    packages: [sssd-ldap, authselect]
    services: nss, pam, ssh
    authselect: true
  azure: {agent: WALinuxAgent}
