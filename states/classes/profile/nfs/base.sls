{# Installs what both the server and the clients of NFS need. #}
{% from 'profile/platform.jinja' import platform %}

{% set domain = param('profile::nfs::domain') %}

nfs-tools:
  pkg.installed:
    - pkgs: {{ platform.nfs.client_packages | json }}

{% if domain %}
/etc/idmapd.conf:
  ini.options_present:
    - sections: {General: {Domain: {{ domain | json }}}}
    - require:
      - pkg: nfs-tools
{% endif %}
