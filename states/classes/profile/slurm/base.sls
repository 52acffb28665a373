{# Installs Slurm's commands and MUNGE, and writes the slurm.conf that all of the cluster shares.
   It lists the nodes that have profile::slurm::node, with the CPUs and memory that they report. #}
{% param cluster_name: Pattern[/\A[a-z0-9][a-z0-9_-]*\z/] = lookup('terraform.data.cluster_name', default='cluster') %} {# The cluster's name. #}
{% param munge_key: Optional[Sensitive[Stdlib::Base64]] = none %} {# An older name for auth_key. #}
{% param auth_key: Sensitive[Stdlib::Base64] = munge_key %} {# MUNGE's key: 32 to 1,024 bytes, in base64. #}
{% param slurm_version: Optional[Pattern[/\A\d+\.\d+\z/]] = none %} {# The release to install, which the repositories must have. #}
{% param uid: Integer[1] = 64030 %} {# The number of the user slurm and its group, which must be the same on all hosts. #}
{% param os_reserved_memory: Integer[0] = 512 %} {# The MiB of each node that jobs do not get. #}
{% param enable_cgroups: Boolean = true %} {# Whether control groups hold a job to its cores and memory. #}
{% param enable_x11_forwarding: Boolean = enable_cgroups %} {# Whether srun --x11 works. It needs control groups. #}
{% param enable_scrontab: Boolean = false %} {# Whether users may have jobs run at set times. #}
{% param force_slurm_in_path: Boolean = false %} {# The packages put Slurm in everyone's PATH, whatever this says. #}
{% param config_addendum: String = '' %} {# Lines for the end of slurm.conf. #}
{% param suspend_time: Unsupported %} {# Nodes are not scaled automatically. #}
{% param suspend_rate: Unsupported %} {# Nodes are not scaled automatically. #}
{% param resume_timeout: Unsupported %} {# Nodes are not scaled automatically. #}
{% param resume_rate: Unsupported %} {# Nodes are not scaled automatically. #}
{% from 'profile/checks.jinja' import check_with %}
{% from 'profile/slurm/packages.jinja' import slurm_packages %}

{% if not nodes('C@profile::slurm::controller') %}
  {{ raise('no node has the class profile::slurm::controller') }}
{% elif enable_x11_forwarding and not enable_cgroups %}
  {{ raise('profile::slurm::base::enable_x11_forwarding needs enable_cgroups') }}
{% endif %}

include:
  - profile::base::powertools

slurm-user:
  user.present:
    - name: slurm
    - uid: {{ uid }}
    - system: true
    - createhome: false
    - shell: /usr/sbin/nologin

munge:
  pkg.installed:
    - require:
      - user: slurm-user
  service.running:
    - enable: true
    - watch:
      - file: /etc/munge/munge.key

slurm:
  pkg.installed:
    - pkgs: {{ slurm_packages('base') }}
    - require:
      - user: slurm-user

/etc/munge/munge.key:
  file.managed:
    - source: salt://profile/slurm/munge.key.jinja
    - template: jinja
    - user: munge
    - group: munge
    - mode: '0400'
    - check_cmd: {{ check_with('test $(wc -c <"$new") -ge 32') }}
    - require:
      - pkg: munge

/etc/slurm/slurm.conf:
  file.managed:
    - source: salt://profile/slurm/slurm.conf.jinja
    - template: jinja
    - mode: '0644'
    - check_cmd: {{ check_with('SLURM_CONF=$new scontrol show hostnames localhost') }}
    - require:
      - pkg: slurm

/etc/slurm/cgroup.conf:
  file.managed:
    - contents: |
        # Managed by Reeve: profile::slurm::base
        {%- if enable_cgroups %}
        ConstrainCores=yes
        ConstrainRAMSpace=yes
        {%- else %}
        # slurmd loads a plugin in any case, and this one asks nothing of the host.
        CgroupPlugin=cgroup/v1
        {%- endif %}
    - require:
      - pkg: slurm
