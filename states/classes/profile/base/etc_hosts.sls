{# Lists the cluster's hosts in one block of /etc/hosts, and keeps the other lines.
   They come from terraform.instances or, without Terraform data, from every node whose address is known. #}
{% param domain: Optional[String] = lookup('terraform.data.domain_name', default=none)
     and 'int.' ~ lookup('terraform.data.domain_name') %} {# The hosts' domain. Without one, each keeps its own. #}

{% set instances = lookup('terraform.instances', default={}) %}
{% set addresses = {} %}
{% for name, instance in instances.items() %}
  {% do addresses.update({name: instance.get('local_ip')}) %}
{% else %}
  {% for node in nodes('*') %}
    {% do addresses.update({node.name: node.facts.get('networking', {}).get('ip')}) %}
  {% endfor %}
{% endfor %}

{% set lines = [] %}
{% for name, address in addresses | dictsort if address %}
  {% set short = name.split('.')[0] %}
  {% set full = short ~ '.' ~ domain if domain else name %}
  {% do lines.append([address, full, short] | unique | join(' ')) %}
{% endfor %}

etc-hosts-file:
  file.managed:
    - name: /etc/hosts
    - replace: false
    - makedirs: true
    - contents:
      - 127.0.0.1 localhost
      - ::1 localhost

etc-hosts-cluster:
  file.blockreplace:
    - name: /etc/hosts
    - marker_start: '# BEGIN cluster hosts, managed by Reeve'
    - marker_end: '# END cluster hosts'
    - content: {{ lines | join('\n') | json }}
    - append_if_not_found: true
    - backup: false
    - require:
      - file: etc-hosts-file
