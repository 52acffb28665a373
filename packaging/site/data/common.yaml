# Data for every node. A key in data/nodes/NAME.yaml, data/tags/TAG.yaml or data/os/FAMILY.yaml wins, in that order.

# The classes of every node, and those of each tag in inventory.yaml. They are in classes/.
site::all: [motd, timesync]
site::tags:
  mgmt: [nodelist]
  node: [scratch]

# CLASS::NAME sets a parameter of that class.
motd::text: Welcome to the demo cluster.
timesync::servers: [mgmt1]
