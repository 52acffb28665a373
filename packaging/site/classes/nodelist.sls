# Hosts find one another through nodes().
/etc/compute-nodes:
  file.managed:
    - contents: {{ nodes('T@node') | map(attribute='name') | list | json }}
    - makedirs: true
