{# Runs Postfix for this host's own mail. The sender and the relay extend the context of its main.cf. #}
{% param origin: Optional[Stdlib::Fqdn] = lookup('terraform.data.domain_name', default=none) %} {# The domain that mail comes from. Without one, the host's name. #}
{% param authorized_submit_users: Array[Pattern[/\A[\w.-]+\z/]] = ['root', 'slurm'] %} {# Who may use the sendmail command. SMTP to this host is open to all its users. #}
{% from 'profile/checks.jinja' import check_in_copy %}

postfix:
  pkg.installed: []
  service.running:
    - enable: true
    - watch:
      - file: /etc/postfix/main.cf

{# postconf only warns of a mistake. #}
/etc/postfix/main.cf:
  file.managed:
    - source: salt://profile/mail/main.cf.jinja
    - template: jinja
    - context: {settings: {}}
    - check_cmd: {{ check_in_copy('/etc/postfix', 'main.cf', '! postconf -c $copy -n 2>&1 >/dev/null | grep .') }}
    - require:
      - pkg: postfix

{# Debian's unit only starts another, and is active whatever becomes of that. #}
postfix-answers:
  wait.port:
    - name: 127.0.0.1:25
    - timeout: 30
    - require:
      - service: postfix
