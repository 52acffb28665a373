{# Receives the other hosts' logs, and writes each to /var/log/hosts/HOST.log. They are kept for a quarter of a year. #}
{% param port: Stdlib::Port = 514 %} {# The TCP port, which is open to all that can reach it. #}

include:
  - profile::rsyslog::base

/etc/rsyslog.d/10-receive.conf:
  file.managed:
    - contents: |
        # Managed by Reeve: profile::rsyslog::server
        module(load="imtcp" maxSessions="10000")
        template(name="byHost" type="string" string="/var/log/hosts/%hostname:::secpath-replace%.log")
        ruleset(name="received") {
            action(type="omfile" dynaFile="byHost" dynaFileCacheSize="1000" fileCreateMode="0640")
        }
        input(type="imtcp" port="{{ port }}" ruleset="received")
    - check_cmd: rsyslogd -N1 -f
    - require:
      - pkg: rsyslog
    - watch_in:
      - service: rsyslog

logrotate: pkg.installed

/etc/logrotate.d/cluster-hosts:
  file.managed:
    - contents: |
        # Managed by Reeve: profile::rsyslog::server
        /var/log/hosts/*.log {
            weekly
            rotate 13
            compress
            delaycompress
            missingok
            sharedscripts
            postrotate
                systemctl kill --signal HUP rsyslog
            endscript
        }
    - require:
      - pkg: logrotate
