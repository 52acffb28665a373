{# What every host of a cluster has: the others in /etc/hosts, a hardened sshd, and the site's own packages. #}
{% param version: Optional[String] = none %} {# The version of the site, which goes in /etc/cluster-release. #}
{% param admin_email: Optional[Stdlib::Email] = none %} {# Who gets root's mail. #}
{% param packages: Array[String] = [] %} {# More packages to install. #}
{% from 'profile/platform.jinja' import platform %}

include:
  - profile::base::etc_hosts
  - profile::base::powertools
  - profile::ssh::base
{% if facts | traverse('cloud:provider') == 'azure' %}
  - profile::base::azure
{% endif %}

{% if platform.repositories %}
base-repositories:
  pkg.installed:
    - pkgs: {{ platform.repositories | json }}
    - order: first
{% endif %}

{% if packages %}
base-packages:
  pkg.installed:
    - pkgs: {{ packages | json }}
{% endif %}

{% if version %}
/etc/cluster-release:
  file.managed:
    - contents: {{ version | json }}
{% endif %}

{% if admin_email %}
/root/.forward:
  file.managed:
    - contents: {{ admin_email | json }}
{% endif %}
