{# Runs Caddy, which serves the cluster's web applications over HTTPS, each under a subdomain. #}
{% param domain_name: Stdlib::Fqdn = lookup('terraform.data.domain_name', default=none) %} {# The domain that leads to this host. #}
{% param subdomains: Hash[Stdlib::Host, Pattern[/\A[^\s{}]+\z/]] = {'jupyter': 'https://127.0.0.1:8000'} %} {# The address or URL behind each subdomain. #}
{% param main2sub_redir: Pattern[/\A[\w.-]*\z/] = 'jupyter' %} {# The subdomain that the domain itself leads to, or ''. #}
{% param remote_ips: Hash[String, Array[Stdlib::IP::Address, 1]] = {} %} {# For some subdomains, the only addresses and networks that may use them. #}
{% param robots_txt: String = 'User-agent: *\nDisallow: /' %} {# The robots.txt of every subdomain. #}
{% param certificates: Enum['acme', 'internal'] = 'acme' %} {# Whether they come from a public authority, or from Caddy's own. #}
{% from 'profile/platform.jinja' import platform %}

{% for name in remote_ips if name not in subdomains %}
  {{ raise('profile::reverse_proxy::remote_ips names ' ~ name ~ ', which is not among the subdomains') }}
{% endfor %}

caddy:
  pkg.installed:
    - pkgs: {{ platform.caddy.packages | json }}
  service.running:
    - enable: true
    - watch:
      - file: /etc/caddy/Caddyfile

/etc/caddy/public/robots.txt:
  file.managed:
    - contents: {{ robots_txt | json }}
    - makedirs: true

/etc/caddy/Caddyfile:
  file.managed:
    - source: salt://profile/reverse_proxy/Caddyfile.jinja
    - template: jinja
    - check_cmd: caddy validate --adapter caddyfile --config
    - require:
      - pkg: caddy
