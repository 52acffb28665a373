# A parameter with a default needs no data.
{% param path: String = '/scratch' %}  {# Local space for jobs. #}

scratch:
  file.directory:
    - name: {{ path }}
    - mode: '1777'
