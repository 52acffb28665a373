{# Makes the user cvmfs, with the same numbers on every host, as a shared cache needs. #}
{% param cvmfs_uid: Integer[1] = 13000004 %} {# An older name for uid. #}
{% param cvmfs_gid: Integer[1] = 8000131 %} {# An older name for gid. #}
{% param cvmfs_group: String = 'cvmfs-reserved' %} {# An older name for group. #}
{% param uid: Integer[1] = cvmfs_uid %} {# The user's number. #}
{% param gid: Integer[1] = cvmfs_gid %} {# Its group's number. #}
{% param group: String = cvmfs_group %} {# Its group's name. #}

cvmfs-user:
  group.present:
    - name: {{ group | json }}
    - gid: {{ gid }}
  user.present:
    - name: cvmfs
    - uid: {{ uid }}
    - gid: {{ gid }}
    - home: /var/lib/cvmfs
    - createhome: false
    - nologinit: true
    - shell: /usr/sbin/nologin
    - require:
      - group: cvmfs-user
