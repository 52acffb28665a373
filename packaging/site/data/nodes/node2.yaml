motd::text: "%{trusted.certname} is reserved for benchmarks."
