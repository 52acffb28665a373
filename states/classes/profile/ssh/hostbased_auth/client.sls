{# Lets this host's users log in to the nodes that trust it, with no key or password of their own. #}
{% param servers: String = 'C@profile::ssh::hostbased_auth::server' %} {# The nodes to which it vouches for them. #}
{% from 'profile/checks.jinja' import check_with %}
{% from 'profile/platform.jinja' import platform %}
{% from 'profile/ssh/names.jinja' import names_of %}

{# The server's package makes the host key. #}
include:
  - profile::ssh::server
  - profile::ssh::known_hosts

ssh-client:
  pkg.installed:
    - pkgs: {{ platform.ssh.client_packages | json }}

/etc/ssh/ssh_config.d/20-reeve-hostbased.conf:
  file.managed:
    - contents: |
        # Managed by Reeve: profile::ssh::hostbased_auth::client
        EnableSSHKeysign yes
        {%- for some in nodes(servers) | batch(20) %}
        Host{% for node in some %} {{ names_of(node, ' ') }}{% endfor %}
            HostbasedAuthentication yes
            HostbasedAcceptedAlgorithms ssh-ed25519
        {%- endfor %}
    - check_cmd: {{ check_with('ssh -G -F "$new" localhost >/dev/null') }}
    - require:
      - pkg: ssh-client
