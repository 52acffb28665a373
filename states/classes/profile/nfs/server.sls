{# Exports profile::nfs::shares to the cluster's nodes, by their addresses. #}
{% param no_root_squash_tags: Array[String] = ['mgmt'] %} {# The tags of the nodes whose root is root on the shares too. #}
{% param enable_client_quotas: Boolean = false %} {# Whether clients can ask for quotas. #}
{% from 'profile/platform.jinja' import platform %}

{% set shares = param('profile::nfs::shares') %}
{% set clients %}
  {%- for node in nodes('*') if node.address != node.name %} {{ node.address }}(rw,no_subtree_check
    {{- ',no_root_squash' if node.tags | intersect(no_root_squash_tags) }})
  {%- endfor %}
{%- endset %}

include:
  - profile::nfs::base
  - profile::volumes

{% for share in shares %}
nfs-{{ share }}:
  file.directory:
    - name: {{ share }}
    - makedirs: true
    - require:
      - sls: profile.volumes
{% endfor %}

{# A line without clients would be for everyone. #}
/etc/exports.d/cluster.exports:
  file.managed:
    - makedirs: true
    - contents: |
        # Managed by Reeve: profile::nfs::server
        {%- for share in shares if clients %}
        {{ share }}{{ clients }}
        {%- endfor %}
    - require:
      - sls: profile.volumes

nfs-server:
  pkg.installed:
    - pkgs: {{ platform.nfs.server_packages | json }}
  service.running:
    - enable: true
    - reload: true
    - require:
      - sls: profile.nfs.base
      - pkg: nfs-server
    - after:
      - file: nfs-/*
    - watch:
      - file: /etc/exports.d/cluster.exports

{% if enable_client_quotas %}
nfs-quotas:
  pkg.installed:
    - pkgs: {{ platform.nfs.quota_packages | json }}
  service.running:
    - name: {{ platform.nfs.quota_service }}
    - enable: true
    - require:
      - pkg: nfs-quotas
      - service: nfs-server
{% endif %}
