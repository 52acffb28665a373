{# Bans addresses that keep failing to log in, with a route that refuses them. It reads the journal. #}
{% param ignoreip: Array[Stdlib::IP::Address] = [] %} {# Addresses and networks that are never banned, besides the nodes' own. #}
{% param jails: Hash[Pattern[/\A[\w.-]+\z/], Hash[String, Scalar]] = {'sshd': {'enabled': true}} %} {# The settings of each jail. #}
{% param filters: Hash[Pattern[/\A[\w.-]+\z/], Hash[String, Hash[String, Scalar]]] = {} %} {# The sections of each filter that is not built in. #}
{% from 'profile/checks.jinja' import check_in_copy %}
{% from 'profile/platform.jinja' import platform %}

{# A ban stops all traffic, so that of a node would take NFS, LDAP or Slurm from this host. #}
{% set trusted_addresses = ['127.0.0.1/8', '::1'] + ignoreip %}
{% for node in nodes('*') if node.address != node.name %}
  {% do trusted_addresses.append(node.address) %}
{% endfor %}
{% set defaults = {'backend': 'systemd', 'banaction': 'route', 'ignoreip': trusted_addresses | join(' ')} %}

fail2ban:
  pkg.installed:
    - pkgs: {{ platform.fail2ban.packages | json }}
  service.running:
    - enable: true
    - watch:
      - file: /etc/fail2ban/*

{% for name, sections in filters.items() %}
/etc/fail2ban/filter.d/{{ name }}.local:
  file.managed:
    - source: salt://profile/fail2ban/sections.jinja
    - template: jinja
    - context: {sections: {{ sections | json }}}
    - check_cmd: {{ check_in_copy('/etc/fail2ban', 'filter.d/' ~ name ~ '.local', 'fail2ban-regex -c $copy line ' ~ name) }}
    - require:
      - pkg: fail2ban
    - require_in:
      - file: /etc/fail2ban/jail.d/reeve.local
{% endfor %}

/etc/fail2ban/jail.d/reeve.local:
  file.managed:
    - source: salt://profile/fail2ban/sections.jinja
    - template: jinja
    - context: {sections: {{ salt.slsutil.merge({'DEFAULT': defaults}, jails) | json }}}
    - check_cmd: {{ check_in_copy('/etc/fail2ban', 'jail.d/reeve.local', 'fail2ban-client -c $copy --test') }}
    - require:
      - pkg: fail2ban
