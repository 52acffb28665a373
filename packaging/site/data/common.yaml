# Data for every node. data/nodes/NAME.yaml and data/tags/TAG.yaml come first.

site::all: [motd, timesync]
site::tags:
  mgmt: [nodelist]
  node: [scratch]

motd::text: Welcome to the demo cluster.
timesync::servers: [mgmt1]
