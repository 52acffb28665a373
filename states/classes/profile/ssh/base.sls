{# Runs sshd without the algorithms that audits count as weak.
   Each list only takes away from what the host's OpenSSH offers, so any version accepts it and keeps its newest. #}
{% from 'profile/checks.jinja' import sshd_check %}

include:
  - profile::ssh::server

{# The first value that sshd reads wins, so this sorts before the distribution's files. #}
/etc/ssh/sshd_config.d/10-reeve-algorithms.conf:
  file.managed:
    - mode: '0600'
    - contents: |
        # Managed by Reeve: profile::ssh::base
        KexAlgorithms -ecdh-sha2-nistp*,diffie-hellman-group14-*,*-sha1
        Ciphers -*-cbc,*-cbc@*
        MACs -hmac-md5*,hmac-sha1*,umac-64*,umac-128@openssh.com,hmac-sha2-256,hmac-sha2-512
        HostKeyAlgorithms -*ecdsa*,ssh-dss*,ssh-rsa*
    - check_cmd: {{ sshd_check }}
    - require:
      - pkg: openssh-server
    - watch_in:
      - service: sshd
