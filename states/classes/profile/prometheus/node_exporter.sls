{# Another name for profile::metrics::node_exporter. #}

include:
  - profile::metrics::node_exporter
