{# For classes that write to the shares, which require its one state. What is made before a mount would be hidden by it. #}

{% set providers = [] %}
{% for class in ['profile.volumes', 'profile.nfs', 'profile.nfs.client', 'profile.nfs.server'] if has_class(class) %}
  {% do providers.append(class) %}
{% endfor %}

include: {{ providers | json }}

shares-mounted:
  test.nop:
    - require:
{% for class in providers %}
      - sls: {{ class }}*
{% else %}
        []
{% endfor %}
