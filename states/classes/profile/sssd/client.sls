{# Makes the users of the cluster's LDAP server, and of other domains, known on this host, with their SSH keys.
   With neither a server nor a domain it does nothing. #}
{% param domains: Hash[Pattern[/\A[\w.-]+\z/], Hash[String, Sensitive[Variant[Scalar, Array[Scalar]]]]] = {} %} {# The settings of each other domain, as in sssd.conf. #}
{% param access_tags: Array[String] = ['login', 'node'] %} {# The tags of the hosts where users may log in, unless hbac_rules say. #}
{% param deny_access: Optional[Boolean] = none %} {# If set, it decides for this host, whatever its tags and the rules. #}
{% param server: String = 'C@profile::openldap::server or C@profile::users::ldap' %} {# The cluster's LDAP server. #}
{% param ensure: Stdlib::Ensure::Service = 'running' %} {# Whether sssd runs now. It starts at boot either way. #}
{% from 'profile/checks.jinja' import sshd_check %}
{% from 'profile/platform.jinja' import platform %}
{% from 'profile/users/access.jinja' import has_rules, admitted %}

{% set denied = deny_access if deny_access is not none else not trusted.tags | intersect(access_tags) %}
{% set sections = {} %}
{% for node in nodes(server)[:1] %}
  {% set by_rules = has_rules and deny_access is none %}
  {% do sections.update({'cluster': {
    'id_provider': 'ldap',
    'ldap_uri': 'ldap://' ~ node.address,
    'ldap_search_base': param('profile::openldap::server::suffix'),
    'ldap_id_use_start_tls': true,
    'ldap_tls_cacert': '/etc/sssd/cluster-ca.pem',
    'auto_private_groups': true,
    'cache_credentials': true,
    'entry_cache_timeout': 300,
    'offline_timeout': 5,
    'offline_timeout_max': 60,
    'offline_timeout_random_offset': 5,
    'access_provider': ('simple' if admitted.sshd else 'deny') if by_rules else 'deny' if denied else 'permit',
    'simple_allow_groups': admitted.sshd,
  }}) %}
{% endfor %}
{% for name, settings in domains.items() %}
  {% do sections.update({name: dict(settings, access_provider='deny') if denied else settings}) %}
{% endfor %}

{% if sections %}
include:
  - profile::ssh::server

sssd:
  pkg.installed:
    - pkgs: {{ (platform.sssd.packages + ['sssd-tools', 'openssl']) | json }}
  service.{{ 'running' if ensure == 'running' else 'dead' }}:
    - enable: true
    - watch:
      - file: /etc/sssd/*

  {% if nodes(server) %}
/etc/sssd/cluster-ca.pem:
  file.managed:
    - contents: {{ param('profile::openldap::server::ca_certificate') | json }}
    - check_cmd: openssl x509 -noout -in
    - require:
      - pkg: sssd
  {% endif %}

/etc/sssd/sssd.conf:
  file.managed:
    - source: salt://profile/sssd/sssd.conf.jinja
    - template: jinja
    - context: {sections: {{ sections | json(sort_keys=false) }}, services: {{ platform.sssd.services | json }}}
    - mode: '0600'
    - check_cmd: sssctl config-check --config
    - require:
      - pkg: sssd

  {% if platform.sssd.authselect %}
sssd-authselect:
  cmd.run:
    - name: authselect select sssd --force
    - unless: authselect current --raw | grep -q ^sssd
    - require:
      - service: sssd
  {% endif %}

/etc/ssh/sshd_config.d/30-reeve-sssd.conf:
  file.managed:
    - mode: '0600'
    - contents: |
        # Managed by Reeve: profile::sssd::client
        AuthorizedKeysCommand /usr/bin/sss_ssh_authorizedkeys
        AuthorizedKeysCommandUser nobody
    - check_cmd: {{ sshd_check }}
    - require:
      - pkg: openssh-server
      - pkg: sssd
    - watch_in:
      - service: sshd
{% endif %}
