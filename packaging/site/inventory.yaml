# Tags and facts, by name, range or glob. A node cannot give itself either.
# A node that is not listed gets only what every node gets.
nodes:
  mgmt1: {tags: [mgmt]}
  node[1-2]: {tags: [node], facts: {rack: r1}}
