# Data for the nodes that are tagged mgmt.
timesync::servers: [ntp1.example.org, ntp2.example.org]
