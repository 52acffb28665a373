{# Runs slurmd, which runs the jobs. Over SSH the node admits local users, and others while they have a job on it. #}
{% param pam_access_groups: Array[Pattern[/\A[\w.-]+\z/]] = ['wheel'] %} {# Groups whose members get in without a job. #}
{% param ensure_slurmd: Stdlib::Ensure::Service = 'running' %} {# Whether slurmd runs now. It starts at boot either way. #}
{% param enable_tmpfs_mounts: Unsupported %} {# Jobs get no /tmp of their own. #}
{% from 'profile/platform.jinja' import platform %}
{% from 'profile/slurm/packages.jinja' import slurm_packages %}

include:
  - profile::slurm::base
  - profile::ssh::server

slurmd:
  pkg.installed:
    - pkgs: {{ slurm_packages('node') }}
    - require:
      - user: slurm-user
  service.{{ 'running' if ensure_slurmd == 'running' else 'dead' }}:
    - enable: true
    - require:
      - pkg: slurmd
      - file: /var/spool/slurmd
    - watch:
      - service: munge
      - file: /etc/slurm/slurm.conf
      - file: /etc/slurm/cgroup.conf

/var/spool/slurmd: file.directory

slurm-ssh-access:
  file.blockreplace:
    - name: /etc/pam.d/sshd
    - marker_start: '# BEGIN jobs only, managed by Reeve'
    - marker_end: '# END jobs only'
    - content: |
        account sufficient pam_localuser.so
        {%- for group in pam_access_groups %}
        account sufficient pam_succeed_if.so quiet user ingroup {{ group }}
        {%- endfor %}
        account required {{ platform.slurm.pam_module }}
    - append_if_not_found: true
    - backup: false
    - require:
      - pkg: slurmd
      - pkg: openssh-server
