{# Installs Ceph's client programs. #}
{% param release: Optional[Pattern[/\A[a-z]+\z/]] = none %} {# A release, such as reef, from Ceph's own repository. Without one, the distribution's. #}
{% from 'profile/platform.jinja' import platform %}

{% set site = 'https://download.ceph.com' %}

{% if release %}
ceph-repository:
  pkgrepo.managed:
  {% if facts.os.family == 'Debian' %}
    - name: deb [signed-by=/etc/apt/keyrings/ceph.asc] {{ site }}/debian-{{ release }} {{ facts.os.distro.codename }} main
    - file: /etc/apt/sources.list.d/ceph.list
    - key_url: {{ site }}/keys/release.asc
  {% else %}
    - name: ceph
    - humanname: Ceph {{ release }}
    - baseurl: {{ site }}/rpm-{{ release }}/el$releasever/$basearch
    - gpgcheck: true
    - gpgkey: {{ site }}/keys/release.asc
  {% endif %}
    - require_in:
      - pkg: ceph-client
{% endif %}

ceph-client:
  pkg.installed:
    - pkgs: {{ platform.ceph.packages | json }}
