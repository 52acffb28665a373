{# Makes the directory, on a share, in which the nodes keep one CVMFS cache. #}
{% param alien_fs_root: Stdlib::Absolutepath = '/scratch' %} {# The share. #}
{% param alien_folder_name: Pattern[/\A\w[\w.-]*\z/] = 'cvmfs_alien_cache' %} {# The directory's name in it. #}

include:
  - profile::cvmfs::local_user
  - profile::shares

cvmfs-alien-share:
  file.directory:
    - name: {{ alien_fs_root | json }}
    - makedirs: true
    - require:
      - user: cvmfs-user
      - test: shares-mounted

cvmfs-alien-cache:
  file.directory:
    - name: {{ (alien_fs_root ~ '/' ~ alien_folder_name) | json }}
    - user: cvmfs
    - group: {{ param('profile::cvmfs::local_user::group') | json }}
    - mode: '0770'
    - require:
      - file: cvmfs-alien-share
