{# Local accounts, with their groups, SSH keys, sudo rights and ways to log in. A user's keys in the data:
     groups                 other groups that it must be in, which are made if need be. It leaves none
     public_keys            lines for its authorized_keys
     purge_ssh_keys         whether all other keys are removed (true, if public_keys is given)
     sudoer                 whether it may use sudo without a password (false)
     authenticationmethods  sshd's AuthenticationMethods for it
     home, manage_home      its home (/NAME, if other keys are removed), and whether that is made (true)
     shell                  (/bin/bash). One that is not installed is refused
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
{% from 'profile/checks.jinja' import is_whole_ssh_key, sshd_check %}

{% set managed = '# Managed by Reeve: profile::users::local' %}
{% set gids, homes, shared, sudo_rules, sshd_rules = {}, {}, [], [], [] %}
{% for name, user in users.items() %}
  {% if 'selinux_user' in user or 'mls_range' in user %}
    {{ raise('profile::users::local does not support selinux_user and mls_range') }}
  {% endif %}
  {% for key in user.get('public_keys', []) if not is_whole_ssh_key(key) %}
    {{ raise('profile::users::local: one of the public_keys is mistyped or cut short') }}
  {% endfor %}
  {% for group in user.get('groups', []) + [user.get('group', name)] if group not in gids %}
    {% do gids.update({group: none}) %}
  {% endfor %}
  {% if user.get('group', name) != name %}
    {% do shared.append(user.group) %}
  {% endif %}
  {# Moving a home leaves its keys behind, which would lock out a user whose keys are not in the data. #}
  {% set purge = user.get('purge_ssh_keys', 'public_keys' in user) %}
  {% if purge and 'home' not in user and not user.get('manage_home', true) %}
    {{ raise('profile::users::local: a user with keys and without manage_home needs a home') }}
  {% endif %}
  {% do homes.update({name: user.get('home', '/' ~ name if purge else none)}) %}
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

{# A user's own group is made with the user, so that the two get one number, unless another user needs it first. #}
{% for group, gid in gids.items() if gid is not none or group in shared or group not in users
     or users[group].get('group', group) != group %}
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
    - home: {{ homes[name] | json }}
    - createhome: {{ user.get('manage_home', true) }}
  {% if user.get('shell', '/bin/bash') == '/bin/bash' %}
    - shell: /bin/bash
  {% endif %}
    - order: {{ (3 if 'uid' in user else 5) + (user.get('group', name) != name) | int }}
{% endfor %}

{% for name, user in users.items() %}
  {% set ssh_dir = homes[name] ~ '/.ssh' %}
  {% set keys = user.get('public_keys', []) | map('trim') | unique %}
  {% set purge = user.get('purge_ssh_keys', 'public_keys' in user) %}

  {% if 'groups' in user %}
local-memberships-{{ name }}:
  user.present:
    - name: {{ name | json }}
    - groups: {{ user.groups | json }}
    - remove_groups: false
    - createhome: false
    - require:
      - user: local-user-{{ name }}
  {% endif %}

  {# Last, since any class may install it. #}
  {% if user.get('shell', '/bin/bash') != '/bin/bash' %}
local-shell-{{ name }}:
  file.exists:
    - name: {{ user.shell | json }}
    - order: last
  user.present:
    - name: {{ name | json }}
    - shell: {{ user.shell | json }}
    - remove_groups: false
    - createhome: false
    - order: last
    - require:
      - file: local-shell-{{ name }}
      - user: local-user-{{ name }}
  {% endif %}

  {% if purge and keys %}
local-ssh-{{ name }}:
  file.directory:
    - name: {{ ssh_dir | json }}
    - user: {{ name | json }}
    - group: {{ user.get('group', name) | json }}
    - mode: '0700'
    - require:
      - user: local-user-{{ name }}

local-keys-{{ name }}:
  file.managed:
    - name: {{ (ssh_dir ~ '/authorized_keys') | json }}
    - user: {{ name | json }}
    - group: {{ user.get('group', name) | json }}
    - mode: '0600'
    - contents: {{ ([managed] + keys) | json }}
    - require:
      - file: local-ssh-{{ name }}
  {% elif purge %}
local-keys-{{ name }}:
  file.absent:
    - name: {{ (ssh_dir ~ '/authorized_keys') | json }}
  {% else %}
    {% for key in keys %}
local-key-{{ loop.index }}-{{ name }}:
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
