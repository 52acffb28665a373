timesync::servers: [ntp1.example.org, ntp2.example.org]
