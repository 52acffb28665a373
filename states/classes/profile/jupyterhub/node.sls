{# Installs the notebook server that JupyterHub starts for a user. #}
{% from 'profile/platform.jinja' import platform %}

{# Debian's package would start a hub on every address, without TLS. #}
jupyterhub.service: service.masked

jupyterhub-software:
  pkg.installed:
    - pkgs: {{ platform.jupyterhub.packages | json }}
    - require:
      - service: jupyterhub.service
{% if platform.jupyterhub.pip %}
  pip.installed:
    - pkgs: {{ platform.jupyterhub.pip | json }}
    - require:
      - pkg: jupyterhub-software
{% endif %}
