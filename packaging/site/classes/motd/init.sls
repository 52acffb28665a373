# A class is Jinja that yields states, as in Salt. This parameter comes from the key motd::text.
{% param text: String %}  {# The first line that users see. #}

/etc/motd:
  file.managed:
    - source: salt://motd/motd.jinja
    - template: jinja
    - mode: '0644'
    - makedirs: true
