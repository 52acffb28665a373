{# Runs OpenDKIM, which signs the mail of profile::mail::base::origin for the relay. Its selector is default. #}
{% param private_key: Optional[Sensitive[String]] = none %} {# The RSA key, as PEM. Without it nothing is signed. #}
{% from 'profile/platform.jinja' import platform %}

{% set origin = param('profile::mail::base::origin') %}
{% if private_key is none or not origin %}
  {{ raise('profile::mail::dkim needs its private_key, and profile::mail::base::origin') }}
{% endif %}

opendkim:
  pkg.installed:
    - pkgs: {{ (platform.dkim.packages + ['openssl']) | json }}
  service.running:
    - enable: true
    - watch:
      - file: /etc/opendkim.conf
      - file: /etc/opendkim/*
    - before:
      - service: postfix

/etc/opendkim/default.key:
  file.managed:
    - contents: {{ private_key | json }}
    - user: opendkim
    - mode: '0600'
    - makedirs: true
    - dir_mode: '0755'
    - check_cmd: openssl rsa -check -noout -in
    - require:
      - pkg: opendkim

/etc/opendkim/internal-hosts:
  file.managed:
    - contents: {{ (['127.0.0.1'] + nodes('*') | map(attribute='address') | list) | json }}
    - makedirs: true

/etc/opendkim.conf:
  file.managed:
    - contents: |
        # Managed by Reeve: profile::mail::dkim
        Mode s
        Domain {{ origin }}
        Selector default
        KeyFile /etc/opendkim/default.key
        InternalHosts /etc/opendkim/internal-hosts
        Canonicalization relaxed/simple
        Socket inet:8891@127.0.0.1
        PidFile /run/opendkim/opendkim.pid
        UserID opendkim
        Syslog yes
    - check_cmd: opendkim -n -x
    - require:
      - file: /etc/opendkim/*
