{# Gives the users and projects of profile::users::ldap their directories and their Slurm accounts.
   It belongs on one host that may write to the shares. Users who are not in the data get nothing. #}
{% param project_regex: String = '(ctb|def|rpp|rrg)-[a-z0-9_-]*' %} {# The groups that are projects, and so Slurm accounts. #}
{% param skel_archives: Array[Struct[{filename => Pattern[/\A\w[\w.-]*\z/], source => String[1], Optional[source_hash] => String}]] = [] %} {# Archives to extract in a new home, each in a directory named after its file. #}
{% param manage_home: Boolean = true %} {# Whether each user gets /home/USER, with what /etc/skel holds. #}
{% param manage_scratch: Boolean = true %} {# Whether each user gets /scratch/USER. #}
{% param manage_project: Boolean = true %} {# Whether each project gets /project/GROUP. #}
{% from 'profile/users/people.jinja' import people, members %}

{% set projects = members | select('match', '(' ~ project_regex ~ ')$') | list %}
{% set has_slurm = nodes('C@profile::slurm::accounting') | length > 0 %}

include:
  - profile::shares
  - profile::sssd::client
{% if has_slurm %}
  - profile::slurm::base
{% endif %}

accounts-known:
  wait.command:
    - name: getent passwd root {{ people | join(' ') }} && getent group root {{ projects | join(' ') }}
    - after:
      - service: sssd
      - ldap: '*'
    - require:
      - sls: profile.sssd.client
      - test: shares-mounted

{% for name in people %}
  {% if manage_home %}
home-skeleton-{{ name }}:
  file.copy:
    - name: /home/{{ name }}
    - source: /etc/skel
    - user: {{ name | json }}
    - group: {{ name | json }}
    - require:
      - wait: accounts-known

home-{{ name }}:
  file.directory:
    - name: /home/{{ name }}
    - mode: '0700'
    - onchanges:
      - file: home-skeleton-{{ name }}

    {% for archive in skel_archives %}
home-{{ name }}-{{ archive.filename }}:
  archive.extracted:
    - name: /home/{{ name }}/{{ archive.filename | regex_replace('(\\.tar)?\\.\\w+$', '') }}
    - source: {{ archive.source | json }}
    - source_hash: {{ archive.get('source_hash') | json }}
    - skip_verify: {{ 'source_hash' not in archive }}
    - archive_format: {{ 'zip' if archive.filename.endswith('.zip') else 'tar' }}
    - enforce_toplevel: false
    - user: {{ name | json }}
    - group: {{ name | json }}
    - onchanges:
      - file: home-skeleton-{{ name }}
    {% endfor %}
  {% endif %}

  {% if manage_scratch %}
/scratch/{{ name }}:
  file.directory:
    - user: {{ name | json }}
    - group: {{ name | json }}
    - mode: '0700'
    - require:
      - file: accounts-/scratch
  {% endif %}
{% endfor %}

{% for top, wanted in [('/scratch', manage_scratch), ('/project', manage_project)] if wanted %}
accounts-{{ top }}:
  file.directory:
    - name: {{ top }}
    - require:
      - wait: accounts-known
{% endfor %}

{% if has_slurm %}
accounts-database:
  wait.command:
    - name: sacctmgr --noheader show cluster | grep -q .
    - require:
      - wait: accounts-known
      - service: munge
    - after:
      - sls: profile.slurm.accounting
{% endif %}

{% for project in projects %}
  {% if manage_project %}
/project/{{ project }}:
  file.directory:
    - group: {{ project | json }}
    - mode: '2770'
    - require:
      - file: accounts-/project
  {% endif %}

  {% if has_slurm %}
project-account-{{ project }}:
  sacctmgr.account:
    - name: {{ project | json }}
    - require:
      - wait: accounts-database

    {% for name in members[project] %}
project-account-{{ project }}:{{ name }}:
  sacctmgr.user:
    - name: {{ name | json }}
    - account: {{ project | json }}
    - require:
      - sacctmgr: project-account-{{ project }}
    {% endfor %}
  {% endif %}
{% endfor %}
