{# Loads a software environment, such as EESSI's, when a user logs in. Mounting it is left to the site. #}
{% param min_uid: Integer[0] = param('profile::openldap::server::id_start') %} {# Users with lower numbers do without. #}
{% param initial_profile: Optional[Stdlib::Absolutepath] = none %} {# The script that sets it up, which is passed over while it is missing. #}
{% param extra_site_env_vars: Hash[Pattern[/\A[A-Za-z_]\w*\z/], String] = {} %} {# Variables to export before that, as they are written. #}
{% param lmod_default_modules: Array[String] = [] %} {# The modules that Lmod loads at first. #}

/etc/profile.d/z-01-site.sh:
  file.managed:
    - source: salt://profile/software_stack.sh.jinja
    - template: jinja
    - mode: '0644'
    - check_cmd: sh -n
