{# Runs OpenLDAP, with TLS, as the directory of the cluster's users. There is one such server, and no replica.
   Anyone who can reach it may read all but the passwords. This host's root may change anything, through ldapi. #}
{% param suffix: Pattern[/\Adc=[\w-]+(,dc=[\w-]+)*\z/] = 'dc=cluster' %} {# The top of the directory. #}
{% param id_start: Integer[1000] = lookup('profile::freeipa::server::id_start', default=60001) %} {# The first number for a user or group. #}
{% param admin_password: Optional[Sensitive[String[1]]] = none %} {# If set, cn=admin below the suffix may change anything, with this password. #}
{% param ca_certificate: String %} {# The authority that the clients trust, as PEM. #}
{% param ca_key: Sensitive[String] %} {# Its key, with which this host makes and renews its own certificate. #}
{% from 'profile/platform.jinja' import platform %}

{% set ldap = platform.openldap %}
{% set tls = ldap.directory ~ '/cluster-tls' %}
{% set address = (nodes(trusted.certname) | map(attribute='address') | list + [trusted.certname])[0] %}
{% set is_ip = address != trusted.certname %}

openldap:
  pkg.installed:
    - pkgs: {{ ldap.packages | json }}

{% for directory, owner in [(tls, 'root'), ('/var/lib/ldap/cluster', ldap.user)] %}
{{ directory }}:
  file.directory:
    - user: {{ owner }}
    - group: {{ ldap.user }}
    - mode: '2750'
    - require:
      - pkg: openldap
{% endfor %}

{{ tls }}/ca.pem:
  file.managed:
    - contents: {{ ca_certificate | json }}
    - check_cmd: openssl x509 -noout -in
    - require:
      - file: {{ tls }}

{{ tls }}/ca.key:
  file.managed:
    - contents: {{ ca_key | json }}
    - mode: '0600'
    - check_cmd: openssl pkey -noout -in
    - require:
      - file: {{ tls }}

openldap-certificate:
  cmd.run:
    - name: >-
        openssl req -x509 -CA ca.pem -CAkey ca.key -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 730
        -subj /CN={{ trusted.hostname }} -addext basicConstraints=CA:FALSE
        -addext subjectAltName=DNS:{{ trusted.certname }}{{ ',IP:' ~ address if is_ip }} -keyout new.key -out new.pem &&
        chmod 640 new.key && mv new.key server.key && mv new.pem server.pem
    - cwd: {{ tls }}
    - unless:
      - openssl verify -CAfile ca.pem {{ '-verify_ip' if is_ip else '-verify_hostname' }} {{ address }} server.pem
      - openssl x509 -noout -checkend {{ 90 * 86400 }} -in server.pem
    - require:
      - file: {{ tls }}/ca.*

{{ ldap.directory }}/cluster.conf:
  file.managed:
    - source: salt://profile/openldap/slapd.conf.jinja
    - template: jinja
    - context: {ldap: {{ ldap | json }}, tls: {{ tls }}}
    - check_cmd: slaptest -u -f
    - require:
      - cmd: openldap-certificate
      - file: /var/lib/ldap/cluster

{# The packages' own units read a configuration that only LDAP operations can change. #}
/etc/systemd/system/slapd.service:
  file.managed:
    - contents: |
        # Managed by Reeve: profile::openldap::server
        [Unit]
        Description=OpenLDAP server
        After=network.target

        [Service]
        Type=forking
        ExecStart=/usr/sbin/slapd -u {{ ldap.user }} -h "ldap:/// ldapi:///" -f {{ ldap.directory }}/cluster.conf
        RuntimeDirectory=slapd
        Restart=on-failure

        [Install]
        WantedBy=multi-user.target
    - require:
      - file: {{ ldap.directory }}/cluster.conf

slapd:
  service.running:
    - enable: true
    - watch:
      - cmd: openldap-certificate
      - file: {{ ldap.directory }}/cluster.conf
      - file: /etc/systemd/system/slapd.service

{{ suffix }}:
  ldap.present:
    - initial: {objectClass: domain, dc: {{ suffix.split(',')[0][3:] | json }}}
    - require:
      - service: slapd

{% for unit in ['people', 'groups'] %}
ldap-{{ unit }}:
  ldap.present:
    - name: ou={{ unit }},{{ suffix }}
    - initial: {objectClass: organizationalUnit, ou: {{ unit }}}
    - require:
      - ldap: {{ suffix }}
{% endfor %}

{% if admin_password is not none %}
ldap-admin:
  ldap.present:
    - name: cn=admin,{{ suffix }}
    - initial: {objectClass: [organizationalRole, simpleSecurityObject], cn: admin}
    - password: {{ admin_password | json }}
    - require:
      - ldap: {{ suffix }}
{% endif %}
