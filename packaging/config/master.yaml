# The options of reeve-master. 'man reeve-master.yaml' lists them, and 'systemctl reload reeve-master' applies them.
site: /etc/reeve/site
listen: 0.0.0.0:7460

# What hosts dial, if they cannot look up this host's name.
# advertise: 10.0.0.10:7460
