{# Takes mail from the cluster's nodes, and from nobody else, and delivers it. With a DKIM key it signs it too. #}

{% set signs = param('profile::mail::dkim::private_key') is not none %}
{% set addresses = nodes('*') | map(attribute='address') | select('match', '[0-9.]+$') | list %}

include:
  - profile::mail::base
{% if signs %}
  - profile::mail::dkim
{% endif %}

extend:
  /etc/postfix/main.cf:
    file:
      - context:
          settings:
            inet_interfaces: all
            mynetworks: {{ (['127.0.0.0/8'] + addresses) | join(', ') }}
{% if signs %}
            smtpd_milters: inet:127.0.0.1:8891
            non_smtpd_milters: $smtpd_milters
{% endif %}
