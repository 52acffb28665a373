# A parameter has a type, here a list of one string or more. The class's file templates see it too.
{% param servers: Array[String, 1] %}  {# Where the time comes from. #}

/etc/chrony/sources.d/site.sources:
  file.managed:
    - source: salt://timesync/site.sources.jinja
    - template: jinja
    - makedirs: true
