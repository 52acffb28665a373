{# Runs slurmdbd and its MariaDB, which record the jobs, and declares accounts. Only a user with an account may run a job.
   What leaves the data stays in the database. #}
{% param password: Sensitive[Pattern[/\A[^\s#'"\\]+\z/]] %} {# slurmdbd's password for MariaDB. #}
{% param dbd_port: Stdlib::Port = 6819 %} {# slurmdbd's TCP port. #}
{% param options: Hash[String, Scalar] = {} %} {# The limits of the whole cluster, as sacctmgr names and prints them. #}
{% param accounts: Hash[String, Hash[String, Scalar]] = {} %} {# The settings of each account, likewise. #}
{% param users: Hash[String, Array[String]] = {} %} {# The accounts of each user. #}
{% param admins: Array[String] = [] %} {# The users who may administer Slurm. #}
{% param db_users: Array[Struct[{
     username => Pattern[/\A\w+\z/],
     password => Sensitive[Pattern[/\A[^'\\]+\z/]],
     host => Enum['localhost', '127.0.0.1'],
     privileges => Array[Enum['SELECT', 'INSERT', 'UPDATE', 'DELETE'], 1],
   }]] = [] %} {# Who else may use the database. #}
{% from 'profile/platform.jinja' import platform %}
{% from 'profile/slurm/packages.jinja' import slurm_packages %}

include:
  - profile::slurm::base

mariadb:
  pkg.installed:
    - pkgs: {{ platform.mariadb.packages | json }}
  service.running:
    - enable: true
    - require:
      - pkg: mariadb

{# The guard logs in as the user, and so sees both its password and its rights. #}
{% for user in [{'username': 'slurm', 'password': password, 'host': 'localhost'}] + db_users %}
  {% set who = "'" ~ user.username ~ "'@'" ~ user.host ~ "'" %}
  {% set rights = user.get('privileges', ['ALL']) | unique | sort | join(',') %}
slurm-database-{{ user.username }}:
  cmd.run:
    - name: mysql
    - stdin: >-
        CREATE DATABASE IF NOT EXISTS slurm_acct_db;
        CREATE OR REPLACE USER {{ who }} IDENTIFIED BY '{{ user.password }}';
        GRANT {{ rights }} ON slurm_acct_db.* TO {{ who }};
    - env: {PASSWORD: {{ user.password | json }}}
    - unless: >-
        MYSQL_PWD=$PASSWORD mysql -h {{ user.host }} -u {{ user.username }} -Nse 'SELECT
        GROUP_CONCAT(privilege_type ORDER BY privilege_type) FROM information_schema.schema_privileges' slurm_acct_db
        | grep -qx '{{ '.*CREATE.*' if rights == 'ALL' else rights }}'
    - require:
      - service: mariadb
{% endfor %}

/etc/slurm/slurmdbd.conf:
  file.managed:
    - user: slurm
    - group: slurm
    - mode: '0600'
    - contents: |
        # Managed by Reeve: profile::slurm::accounting
        DbdHost=localhost
        DbdPort={{ dbd_port }}
        SlurmUser=slurm
        PidFile=/run/slurmdbd.pid
        StorageType=accounting_storage/mysql
        StorageLoc=slurm_acct_db
        StorageUser=slurm
        StoragePass={{ password }}
    - require:
      - pkg: slurmdbd

slurmdbd:
  pkg.installed:
    - pkgs: {{ slurm_packages('accounting') }}
    - require:
      - user: slurm-user
  service.running:
    - enable: true
    - watch:
      - service: munge
      - cmd: slurm-database-slurm
      - file: /etc/slurm/slurmdbd.conf
  wait.port:
    - port: {{ dbd_port }}
    - host: 127.0.0.1
    - require:
      - service: slurmdbd

slurm-cluster:
  sacctmgr.cluster:
    - name: {{ param('profile::slurm::base::cluster_name') | json }}
    - settings: {{ options | json }}
    - require:
      - wait: slurmdbd
      - file: /etc/slurm/slurm.conf

{% for name in (accounts | list + users.values() | sum(start=[])) | unique %}
{{ ('slurm-account-' ~ name) | json }}:
  sacctmgr.account:
    - name: {{ name | json }}
    - settings: {{ accounts.get(name) | json }}
    - require:
      - sacctmgr: slurm-cluster
{% endfor %}

{# Slurm ties a record to a uid when it is made. #}
{% for name in (users | list + admins) | unique %}
{{ ('slurm-user-' ~ name) | json }}:
  wait.command:
    - name: {{ ('id ' ~ name | quote) | json }}
    - after: [service: sssd, ldap: '*', user: '*']

  {% for account in users.get(name) or ['root'] %}
{{ ('slurm-user-' ~ name ~ ':' ~ account) | json }}:
  sacctmgr.user:
    - name: {{ name | json }}
    - account: {{ account | json }}
    - settings: {AdminLevel: {{ 'Administrator' if name in admins else '"None"' }}}
    - require:
      - wait: {{ ('slurm-user-' ~ name) | json }}
      - sacctmgr: {{ ('slurm-account-' ~ account if users.get(name) else 'slurm-cluster') | json }}
  {% endfor %}
{% endfor %}
