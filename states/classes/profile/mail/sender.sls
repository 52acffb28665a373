{# Hands this host's mail to the relays. With none, it delivers the mail itself. #}
{% param relayhosts: Array[Stdlib::Host] = nodes('T@public') | map(attribute='address') | list %} {# The relays, in the order in which they are tried. #}

include:
  - profile::mail::base

extend:
  /etc/postfix/main.cf:
    file:
      - context:
          settings:
            relayhost: "{% for host in relayhosts %}[{{ host }}]{{ ', ' if not loop.last }}{% endfor %}"
