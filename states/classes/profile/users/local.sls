{# Local accounts, with their groups, SSH keys, sudo rights and ways to log in. A user's keys in the data:
     groups                 its other groups, which are made if need be. It is taken out of any not listed
     public_keys            lines for its authorized_keys
     purge_ssh_keys         whether all other keys are removed (true)
     sudoer                 whether it may use sudo without a password (false)
     authenticationmethods  sshd's AuthenticationMethods for it
     home, manage_home      its home (/NAME), and whether that is made (true)
     shell                  (/bin/bash)
     uid, group, gid        its number, its primary group (NAME), and that group's number
   selinux_user and mls_range are not supported, and are an error when set. #}
{% param users: Hash[Pattern[/\A[A-Za-z_][A-Za-z0-9_.-]*\z/], Struct[{
     Optional[groups] => Array[String],
     Optional[public_keys] => Array[String],
     Optional[purge_ssh_keys] => Boolean,
     Optional[sudoer] => Boolean,
     Optional[authenticationmethods] => Pattern[/\A[a-z][a-z0-9:, -]*\z/],
     Optional[home] => String,
     Optional[manage_home] => Boolean,
     Optional[shell] => String,
     Optional[uid] => Integer[0],
     Optional[group] => String,
     Optional[gid] => Integer[0],
     Optional[selinux_user] => String,
     Optional[mls_range] => String,
   }]] = {} %} {# The users, by name. #}
{% from 'profile/ssh/check.jinja' import sshd_check %}

{% set managed = '# Managed by Reeve: profile::users::local' %}
{% set gids, sudo_rules, sshd_rules = {}, [], [] %}
{% for name, user in users.items() %}
  {% if 'selinux_user' in user or 'mls_range' in user %}
    {{ raise('profile::users::local does not support selinux_user and mls_range') }}
  {% endif %}
  {% for group in user.get('groups', []) + [user.get('group', name)] if group not in gids %}
    {% do gids.update({group: none}) %}
  {% endfor %}
  {% if 'gid' in user %}
    {% if gids[user.get('group', name)] not in [none, user.gid] %}
      {{ raise('profile::users::local: two users give one group different gids') }}
    {% endif %}
    {% do gids.update({user.get('group', name): user.gid}) %}
  {% endif %}
  {% if user.get('sudoer') %}
    {% do sudo_rules.append('"' ~ name ~ '" ALL=(ALL) NOPASSWD:ALL') %}
  {% endif %}
  {% if 'authenticationmethods' in user %}
    {% do sshd_rules.extend(['Match User ' ~ name, '    AuthenticationMethods ' ~ user.authenticationmethods]) %}
  {% endif %}
{% endfor %}

{# A user's own group is made with the user, so that the two get one number. #}
{% for group, gid in gids.items() if gid is not none or group not in users or users[group].get('group', group) != group %}
{{ ('local-group-' ~ group) | json }}:
  group.present:
    - name: {{ group | json }}
    - gid: {{ gid | json }}
    - system: true
    - order: {{ 1 if gid is not none else 2 }}
{% endfor %}

{# Those with a fixed uid come first, so that nobody else is handed it. #}
{% for name, user in users.items() %}
local-user-{{ name }}:
  user.present:
    - name: {{ name | json }}
    - uid: {{ user.get('uid') | json }}
    - gid: {{ user.get('group', name) | json }}
    - gid_from_name: {{ user.get('group', name) == name }}
    - allow_uid_change: true
    - allow_gid_change: true
    - home: {{ user.get('home', '/' ~ name) | json }}
    - createhome: {{ user.get('manage_home', true) }}
    - shell: {{ user.get('shell', '/bin/bash') | json }}
    - order: {{ (3 if 'uid' in user else 5) + (user.get('group', name) != name) | int }}
{% endfor %}

{% for name, user in users.items() %}
  {% set ssh_dir = user.get('home', '/' ~ name) ~ '/.ssh' %}
  {% set keys = user.get('public_keys', []) | map('trim') | unique %}
  {% set purge = user.get('purge_ssh_keys', true) %}

  {% if 'groups' in user %}
local-user-{{ name }}-groups:
  user.present:
    - name: {{ name | json }}
    - groups: {{ user.groups | json }}
    - createhome: false
    - require:
      - user: local-user-{{ name }}
  {% endif %}

  {% if purge and keys %}
local-user-{{ name }}-ssh:
  file.directory:
    - name: {{ ssh_dir | json }}
    - user: {{ name | json }}
    - group: {{ user.get('group', name) | json }}
    - mode: '0700'
    - require:
      - user: local-user-{{ name }}

local-user-{{ name }}-keys:
  file.managed:
    - name: {{ (ssh_dir ~ '/authorized_keys') | json }}
    - user: {{ name | json }}
    - group: {{ user.get('group', name) | json }}
    - mode: '0600'
    - contents: {{ ([managed] + keys) | json }}
    - require:
      - file: local-user-{{ name }}-ssh
  {% elif purge %}
local-user-{{ name }}-keys:
  file.absent:
    - name: {{ (ssh_dir ~ '/authorized_keys') | json }}
  {% else %}
    {% for key in keys %}
local-user-{{ name }}-key-{{ loop.index }}:
  ssh_auth.present:
    - name: {{ key | json }}
    - user: {{ name | json }}
    - require:
      - user: local-user-{{ name }}
    {% endfor %}
  {% endif %}
{% endfor %}

{% if sudo_rules %}
local-users-sudo:
  pkg.installed:
    - name: sudo

/etc/sudoers.d/90-reeve-local-users:
  file.managed:
    - user: root
    - group: root
    - mode: '0440'
    - contents: {{ ([managed] + sudo_rules) | json }}
    - check_cmd: visudo -c -f
    - require:
      - pkg: local-users-sudo
{% else %}
/etc/sudoers.d/90-reeve-local-users:
  file.absent
{% endif %}

{% if sshd_rules %}
include:
  - profile::ssh::server

/etc/ssh/sshd_config.d/90-reeve-local-users.conf:
  file.managed:
    - mode: '0600'
    - contents: {{ ([managed] + sshd_rules) | json }}
    - check_cmd: {{ sshd_check }}
    - require:
      - pkg: openssh-server
    - watch_in:
      - service: sshd
{% else %}
/etc/ssh/sshd_config.d/90-reeve-local-users.conf:
  file.absent

local-users-sshd-reload:
  cmd.run:
    - name: systemctl try-reload-or-restart sshd
    - onlyif: systemctl is-active sshd
    - onchanges:
      - file: /etc/ssh/sshd_config.d/90-reeve-local-users.conf
{% endif %}
