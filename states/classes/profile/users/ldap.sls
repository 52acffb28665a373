{# The cluster's users and groups, in an OpenLDAP server on this host. One that leaves the data stays in the directory.
   A user's keys in the data:
     count            makes that many users, as in user01 to user10
     groups           its groups, which are made if need be
     public_keys      all of its SSH keys
     passwd           its password
     manage_password  whether a password that the user has changed is set back (true)

   A group's:
     automember  whether every user of the data is in it (false)
     hbac_rules  where its members may log in, as TAG:sshd or TAG:jupyterhub-login. Once any group has rules, none of these users gets in without one
     posix       must be true #}
{% param users: Hash[Pattern[/\A[a-z_][a-z0-9_.-]*\z/], Struct[{
     Optional[count] => Integer[0],
     Optional[groups] => Array[Pattern[/\A[a-z_][a-z0-9_.-]*\z/]],
     Optional[public_keys] => Array[String],
     Optional[passwd] => Sensitive[String],
     Optional[manage_password] => Boolean,
   }]] = {} %} {# The users, by name. #}
{% param groups: Hash[Pattern[/\A[a-z_][a-z0-9_.-]*\z/], Struct[{
     Optional[automember] => Boolean,
     Optional[hbac_rules] => Array[Pattern[/\A[\w.-]+:(sshd|jupyterhub-login)\z/]],
     Optional[posix] => Boolean,
   }]] = {} %} {# The groups, by name. #}
{% from 'profile/users/people.jinja' import people, members %}

{% if groups.values() | map(attribute='posix', default=true) | reject | list %}
  {{ raise('profile::users::ldap makes only POSIX groups') }}
{% endif %}
{% set suffix = param('profile::openldap::server::suffix') %}
{% set id_start = param('profile::openldap::server::id_start') %}

include:
  - profile::openldap::server

{# sssd gives each user a group of its own, so users and groups draw their numbers from one pool. #}
{% for name, user in people.items() %}
ldap-user-{{ name }}:
  ldap.present:
    - name: uid={{ name }},ou=people,{{ suffix }}
    - initial:
        objectClass: [account, posixAccount, ldapPublicKey]
        uid: {{ name | json }}
        cn: {{ name | json }}
        homeDirectory: /home/{{ name }}
        loginShell: /bin/bash
    - attributes: {sshPublicKey: {{ user.get('public_keys', []) | map('trim') | list | json }}}
    - password: {{ user.get('passwd') | json }}
    - enforce_password: {{ user.get('manage_password', true) }}
    - {numbered: [uidNumber, gidNumber], pool: '{{ suffix }}', first_number: {{ id_start }}}
    - require:
      - ldap: ldap-people
{% endfor %}

{% for name, names in members.items() %}
ldap-group-{{ name }}:
  ldap.present:
    - name: cn={{ name }},ou=groups,{{ suffix }}
    - initial: {objectClass: posixGroup, cn: {{ name | json }}}
    - attributes: {memberUid: {{ names | json }}}
    - {numbered: [gidNumber], pool: '{{ suffix }}', first_number: {{ id_start }}}
    - require:
      - ldap: ldap-groups
{% endfor %}
