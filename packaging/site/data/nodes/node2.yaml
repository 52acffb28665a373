# Data for node2 alone. %{...} fills in a fact, or what the master knows of the node.
motd::text: "%{trusted.certname} is reserved for benchmarks."
