{# Switches on the PowerTools repository of Enterprise Linux 8. It does nothing on other systems. #}

{% if facts.os.family == 'RedHat' and facts.os.release.major | int == 8 %}
powertools:
  pkgrepo.managed:
    - enabled: true
    - order: first
{% endif %}
