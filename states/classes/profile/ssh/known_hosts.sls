{# Lists the Ed25519 host key of every node in one block of /etc/ssh/ssh_known_hosts, and keeps the other lines. #}
{% from 'profile/ssh/names.jinja' import names_of %}

ssh-known-hosts-file:
  file.managed:
    - name: /etc/ssh/ssh_known_hosts
    - replace: false
    - makedirs: true
    - mode: '0644'

ssh-known-hosts:
  file.blockreplace:
    - name: /etc/ssh/ssh_known_hosts
    - marker_start: '# BEGIN cluster hosts, managed by Reeve'
    - marker_end: '# END cluster hosts'
    - content: |
        {%- for node in nodes('*') if node.facts | traverse('ssh:ed25519:key') %}
        {{ names_of(node, ',') }} ssh-ed25519 {{ node.facts.ssh.ed25519.key }}
        {%- endfor %}
    - append_if_not_found: true
    - backup: false
    - require:
      - file: ssh-known-hosts-file
