{# Makes this host the NFS server if profile::nfs::client::server names it, and else a client. #}
{% param shares: Array[Pattern[/\A(\/[\w.-]+)+\z/]] = lookup('terraform.instances', default={}).values()
     | map(attribute='volumes.nfs', default={}) | map('list') | sum(start=[]) | unique | map('regex_replace', '^', '/')
     | list or ['/home', '/project', '/scratch'] %} {# The directories that are shared: by default Terraform's nfs volumes, else these three. #}
{% param domain: Optional[Stdlib::Fqdn] = param('profile::base::etc_hosts::domain') %} {# The domain in which NFS maps names to numbers. #}

{% set own = [facts | traverse('networking:ip'), trusted.certname, trusted.hostname] %}

include:
{% if param('profile::nfs::client::server') in own %}
  - profile::nfs::server
{% else %}
  - profile::nfs::client
{% endif %}
