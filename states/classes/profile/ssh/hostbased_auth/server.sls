{# Lets users log in from other nodes on the word of those nodes' host keys. That does not hold for root. #}
{% param shosts_tags: Array[String] = ['login', 'node'] %} {# The tags of the nodes that it trusts. #}
{% from 'profile/checks.jinja' import sshd_check %}

include:
  - profile::ssh::server
  - profile::ssh::known_hosts

{# By address, so that no name service is needed or believed. #}
/etc/ssh/shosts.equiv:
  file.managed:
    - contents: |
        # Managed by Reeve: profile::ssh::hostbased_auth::server
        {%- for node in nodes('*') if node.tags | intersect(shosts_tags) %}
        {{ node.address }}
        {%- endfor %}
    - require:
      - pkg: openssh-server

/etc/ssh/sshd_config.d/20-reeve-hostbased.conf:
  file.managed:
    - mode: '0600'
    - contents: |
        # Managed by Reeve: profile::ssh::hostbased_auth::server
        HostbasedAuthentication yes
        IgnoreUserKnownHosts yes
    - check_cmd: {{ sshd_check }}
    - require:
      - pkg: openssh-server
    - watch_in:
      - service: sshd
