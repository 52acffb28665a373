{# Runs Prometheus's node exporter, which gives this host's metrics on port 9100. #}
{% from 'profile/platform.jinja' import platform %}

node-exporter:
  pkg.installed:
    - pkgs: {{ platform.node_exporter.packages | json }}
  service.running:
    - name: {{ platform.node_exporter.service }}
    - enable: true
    - require:
      - pkg: node-exporter
