{# Installs rsyslog and keeps it running. #}

rsyslog:
  pkg.installed: []
  service.running:
    - enable: true
    - require:
      - pkg: rsyslog
