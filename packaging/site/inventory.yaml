# Tags and facts, by name, range or glob. A node cannot give itself either.
nodes:
  mgmt1: {tags: [mgmt]}
  node[1-2]: {tags: [node], facts: {rack: r1}}
