{# Mounts profile::nfs::shares from the server, and waits for it if need be. #}
{% param server_ip: Optional[Stdlib::Host] = none %} {# An older name for server. #}
{% param server: Stdlib::Host = server_ip or nodes('T@nfs') | map(attribute='address') | first | default(none) %} {# The server: by default, the first node with the tag nfs. #}

include:
  - profile::nfs::base

{# A server that has not yet reported has no address. The run that is made once it has will do the mounting. #}
{% set unreported = nodes('T@nfs') | selectattr('name', 'eq', server) | selectattr('address', 'eq', server) | list %}
nfs-server-answers:
  wait.port:
    - host: {{ server }}
    - port: 2049
    - timeout: {{ 10 if unreported else 600 }}

{# The server may not have heard of this node yet. #}
{% for share in param('profile::nfs::shares') %}
nfs-{{ share }}:
  mount.mounted:
    - name: {{ share }}
    - device: {{ server }}:{{ share }}
    - fstype: nfs4
    - opts: [nosuid, _netdev]
    - mkmnt: true
    - retry: {attempts: 12, interval: 10}
    - require:
      - sls: profile.nfs.base
      - wait: nfs-server-answers
{% endfor %}
