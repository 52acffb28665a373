{# Makes this host a mail relay if profile::mail::sender::relayhosts names it, and else a sender. #}

{% set own = [facts | traverse('networking:ip'), trusted.certname, trusted.hostname] %}

include:
{% if param('profile::mail::sender::relayhosts') | intersect(own) %}
  - profile::mail::relayhost
{% else %}
  - profile::mail::sender
{% endif %}
