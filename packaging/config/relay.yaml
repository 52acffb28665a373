# The options of reeve-relay. 'man reeve-relay.yaml' lists them, and 'systemctl reload reeve-relay' applies them.
listen: 0.0.0.0:7461

# What hosts dial, if they cannot look up this host's name.
# advertise: 10.1.0.1:7461
