{# Runs JupyterHub on https://127.0.0.1:8000, for the reverse proxy. LDAP users log in with their passwords.
   Notebooks run on this host, unless config names another spawner. #}
{% param register_url: Variant[Stdlib::HTTPUrl, Enum['']] = '' %} {# Where the login page sends people who have no account. #}
{% param reset_pw_url: Variant[Stdlib::HTTPUrl, Enum['']] = '' %} {# Where it sends those who forgot their password. #}
{% param config: Hash[String, Sensitive[Hash]] = {} %} {# More of JupyterHub's settings, as in {Spawner: {default_url: /tree}}. #}
{% from 'profile/users/access.jinja' import has_rules, admitted %}

{% set links %}
  {%- if register_url %}<a href="{{ register_url | e }}">Create an account</a> {% endif %}
  {%- if reset_pw_url %}<a href="{{ reset_pw_url | e }}">Reset your password</a>{% endif %}
{%- endset %}
{% set settings = {
  'JupyterHub': {
    'bind_url': 'https://127.0.0.1:8000',
    'ssl_cert': '/etc/jupyterhub/loopback.pem',
    'ssl_key': '/etc/jupyterhub/loopback.key',
    'template_vars': {'announcement_login': links},
  },
  'Authenticator': {'allow_all': true},
  'PAMAuthenticator': {'service': 'jupyterhub-login'},
} %}

include:
  - profile::jupyterhub::node

/etc/jupyterhub/config.json:
  file.serialize:
    - dataset: {{ salt.slsutil.merge(settings, config) | json }}
    - serializer: json
    - mode: '0600'
    - makedirs: true

jupyterhub-certificate:
  cmd.run:
    - name: >-
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 10000 -subj /CN=localhost
        -keyout loopback.key -out loopback.pem
    - cwd: /etc/jupyterhub
    - creates: /etc/jupyterhub/loopback.pem
    - require:
      - pkg: jupyterhub-software
      - file: /etc/jupyterhub/config.json

{# sssd knows only the rules for sshd, but has the last word where deny_access is set. #}
{% set by_rules = has_rules and param('profile::sssd::client::deny_access') is none %}
/etc/pam.d/jupyterhub-login:
  file.managed:
    - contents: |
        # Managed by Reeve: profile::jupyterhub::hub
        auth required pam_sss.so
        {%- for group in admitted['jupyterhub-login'] if by_rules %}
        account sufficient pam_succeed_if.so quiet user ingroup {{ group }}
        {%- endfor %}
        account required {{ 'pam_deny.so' if by_rules else 'pam_sss.so' }}
        session required pam_unix.so

/etc/systemd/system/cluster-hub.service:
  file.managed:
    - contents: |
        # Managed by Reeve: profile::jupyterhub::hub
        [Unit]
        Description=JupyterHub
        After=network.target sssd.service

        [Service]
        ExecStart=/usr/bin/python3 -m jupyterhub --config /etc/jupyterhub/config.json
        StateDirectory=jupyterhub
        StateDirectoryMode=0700
        WorkingDirectory=/var/lib/jupyterhub
        Restart=on-failure

        [Install]
        WantedBy=multi-user.target

cluster-hub:
  service.running:
    - enable: true
    - require:
      - jupyterhub-software
      - file: /etc/pam.d/jupyterhub-login
    - watch:
      - cmd: jupyterhub-certificate
      - file: /etc/jupyterhub/config.json
      - file: /etc/systemd/system/cluster-hub.service
