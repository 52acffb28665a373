{# Runs slurmctld, which schedules the jobs. Of several hosts with this class, the others use the first. #}
{% param autoscale_version: Unsupported %} {# Nodes are not scaled automatically. #}
{% param tfe_token: Unsupported %} {# Nodes are not scaled automatically. #}
{% param tfe_workspace: Unsupported %} {# Nodes are not scaled automatically. #}
{% param tfe_var_pool: Unsupported %} {# Nodes are not scaled automatically. #}
{% param selinux_context: Unsupported %} {# Jobs get no SELinux context of their own. #}
{% from 'profile/slurm/packages.jinja' import slurm_packages %}

include:
  - profile::slurm::base

slurmctld:
  pkg.installed:
    - pkgs: {{ slurm_packages('controller') }}
    - require:
      - user: slurm-user
  service.running:
    - enable: true
    - require:
      - pkg: slurmctld
      - file: /var/spool/slurmctld
    - watch:
      - service: munge
      - file: /etc/slurm/slurm.conf

/var/spool/slurmctld:
  file.directory:
    - user: slurm
    - group: slurm
    - mode: '0700'
    - require:
      - user: slurm-user

{# It cannot start for the first time without the database. #}
{% for node in nodes('C@profile::slurm::accounting')[:1] %}
slurmctld-database:
  wait.port:
    - host: {{ node.address }}
    - port: {{ param('profile::slurm::accounting::dbd_port') }}
    - unless: systemctl is-active slurmctld
    - after:
      - sacctmgr: slurm-cluster
    - require_in:
      - service: slurmctld
{% endfor %}
