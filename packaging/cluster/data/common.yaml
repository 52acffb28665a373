# 'reeve doc CLASS' lists the parameters of a class.
site::all:
  - profile::base
  - profile::users::local
  - profile::sssd::client
  - profile::rsyslog::client
  - profile::metrics::node_exporter
  - profile::volumes
  - profile::nfs
  - profile::mail

site::tags:
  mgmt:
    - profile::users::ldap
    - profile::rsyslog::server
    - profile::squid::server
    - profile::slurm::accounting
    - profile::slurm::controller
    - profile::accounts
  login:
    - profile::fail2ban
    - profile::slurm::submitter
    - profile::ssh::hostbased_auth::client
  proxy:
    - profile::jupyterhub::hub
    - profile::reverse_proxy
  node:
    - profile::slurm::node
    - profile::ssh::hostbased_auth::client
    - profile::ssh::hostbased_auth::server

# The cluster's names. Its hosts are in the first domain, and the second is the one that the world sees.
profile::base::etc_hosts::domain: cluster.internal
profile::reverse_proxy::domain_name: cluster.example.org
profile::mail::base::origin: cluster.example.org
profile::slurm::base::cluster_name: cluster

# Once that domain leads to the proxy host, 'acme' gets it public certificates.
profile::reverse_proxy::certificates: internal

# For example: {ada: {public_keys: ['ssh-ed25519 AAAA...']}}
profile::users::ldap::users: {}

profile::users::ldap::groups:
  def-everyone:
    automember: true
    hbac_rules: ['login:sshd', 'node:sshd', 'proxy:jupyterhub-login']

# A secret reaches only the nodes whose classes use it.
profile::slurm::base::auth_key: RANDOM_SECRET
profile::openldap::server::ca_certificate: AUTHORITY_CERTIFICATE
