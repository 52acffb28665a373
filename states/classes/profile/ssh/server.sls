{# Installs OpenSSH's server and keeps it running. Classes that put a file in /etc/ssh/sshd_config.d include this. #}
{% from 'profile/platform.jinja' import platform %}

{% if facts.os.family == 'RedHat' and facts.os.release.major | int < 9 %}
  {{ raise('profile::ssh::server needs an sshd that reads /etc/ssh/sshd_config.d: release 9 or later') }}
{% endif %}

openssh-server:
  pkg.installed

sshd:
  service.running:
    - name: {{ platform.ssh.service }}
    - enable: true
    - reload: true
    - require:
      - pkg: openssh-server
