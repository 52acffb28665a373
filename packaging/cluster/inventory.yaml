# The cluster's hosts, under the names that they enrol with. data/common.yaml says what each tag brings.
nodes:
  mgmt1: {tags: [mgmt, nfs]}
  login1: {tags: [login, proxy, public]}
  "node[1-2]": {tags: [node]}
