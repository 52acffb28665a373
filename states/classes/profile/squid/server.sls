{# Runs Squid as a cache of CVMFS repositories. Only the cluster's nodes may use it, and only for those. #}
{% param port: Stdlib::Port = 3128 %} {# Its TCP port. #}
{% param cache_size: Integer[1] = 4096 %} {# The room for the cache on disk, in MiB. #}
{% param cvmfs_acl_regex: Array[Pattern[/\A\S+\z/]] = [] %} {# Patterns for the names of the servers that it may ask. With none it refuses every request. #}

{# It reads /etc/hosts only when it starts. #}
squid:
  pkg.installed: []
  service.running:
    - enable: true
    - watch:
      - file: /etc/squid/squid.conf
    - require:
      - file: /etc/systemd/system/squid.service.d/reeve.conf
    - after:
      - sls: profile.base.etc_hosts

/etc/squid/squid.conf:
  file.managed:
    - contents: |
        # Managed by Reeve: profile::squid::server
        http_port {{ port }}
        cache_dir ufs /var/spool/squid {{ cache_size }} 16 256
        maximum_object_size 128 MB
        acl cluster src 127.0.0.1
        {%- for node in nodes('*') if node.address != node.name %}
        acl cluster src {{ node.address }}
        {%- endfor %}
        {%- for pattern in cvmfs_acl_regex %}
        acl cvmfs dstdom_regex -n {{ pattern }}
        {%- endfor %}
        {%- if cvmfs_acl_regex %}
        http_access allow cluster cvmfs
        {%- endif %}
        http_access deny all
    - check_cmd: squid -k parse -f
    - require:
      - pkg: squid

/etc/systemd/system/squid.service.d/reeve.conf:
  file.managed:
    - makedirs: true
    - contents: |
        # Managed by Reeve: profile::squid::server
        [Service]
        # After SIGTERM it would refuse clients for half a minute before it ends.
        KillSignal=SIGINT
