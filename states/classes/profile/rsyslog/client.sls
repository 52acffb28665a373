{# Sends this host's log to the log servers. What they cannot take meanwhile is kept on disk. #}
{% param servers: String = 'C@profile::rsyslog::server' %} {# Who receives the log. #}
{% param port: Stdlib::Port = param('profile::rsyslog::server::port') %} {# Their TCP port. #}

include:
  - profile::rsyslog::base

/etc/rsyslog.d/99-forward.conf:
  file.managed:
    - contents: |
        # Managed by Reeve: profile::rsyslog::client
        {%- for server in nodes(servers) %}
        action(type="omfwd" target="{{ server.address }}" port="{{ port }}" protocol="tcp"
               action.resumeRetryCount="-1" action.resumeInterval="5" action.resumeIntervalMax="60"
               queue.type="LinkedList" queue.filename="forward-{{ server.name }}" queue.spoolDirectory="/var/spool/rsyslog"
               queue.maxDiskSpace="256m" queue.saveOnShutdown="on" queue.timeoutEnqueue="0")
        {%- endfor %}
        # rsyslogd -N1 takes a file with no action for a mistake.
        continue
    - check_cmd: rsyslogd -N1 -f
    - require:
      - pkg: rsyslog
      - file: /var/spool/rsyslog
    - watch_in:
      - service: rsyslog

/var/spool/rsyslog:
  file.directory:
    - mode: '0700'
    - require:
      - pkg: rsyslog
