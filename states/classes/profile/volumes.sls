{# Makes an LVM volume of each disk, formats it, and mounts it at /mnt/TAG/NAME. A disk that holds anything is refused.
   A volume's keys in the data:
     glob                the disk, or a glob of several
     size                the GB that the disk must have, and is waited for. The volume takes all of it
     filesystem          xfs or ext4 (xfs)
     bind_mount          whether it is mounted at bind_target too (true)
     bind_target         (/NAME)
     owner, group, mode  of its top directory (root, root, 0755)
     enable_resize       whether it grows when its disk has (false)
     quota               on xfs, each user's bsoft, bhard, isoft and ihard. They are set when they change in the data #}
{% param devices: Variant[Enum[''], Hash[Pattern[/\A\w+\z/], Hash[Pattern[/\A\w+\z/], Struct[{
     glob => Pattern[/\A\/[\w\/.:*?\[\]-]+\z/],
     Optional[size] => Integer[0],
     Optional[filesystem] => Enum['xfs', 'ext4'],
     Optional[bind_mount] => Boolean,
     Optional[bind_target] => Stdlib::Absolutepath,
     Optional[owner] => String,
     Optional[group] => String,
     Optional[mode] => Stdlib::Filemode,
     Optional[enable_resize] => Boolean,
     Optional[quota] => Hash[Enum['bsoft', 'bhard', 'isoft', 'ihard'], Variant[Integer, Pattern[/\A\d+[kmgt]?\z/]]],
   }]]]] = lookup('terraform.self.volumes', default={}) %} {# The volumes, by tag and name. #}

{% if devices %}
volume-tools:
  pkg.installed:
    - pkgs: [lvm2, xfsprogs, e2fsprogs]
{% endif %}

{% set names = [] %}
{% for tag, volumes in (devices or {}).items() %}
  {% for name, volume in volumes.items() %}
    {% if name in names %}
      {{ raise('profile::volumes: two volumes of one host have the same name') }}
    {% endif %}
    {% do names.append(name) %}
    {% set id, point = 'volume-' ~ tag ~ '-' ~ name, '/mnt/' ~ tag ~ '/' ~ name %}
    {% set device, type = '/dev/' ~ name ~ '_vg/' ~ name, volume.get('filesystem', 'xfs') %}
    {% if volume.get('quota') and type != 'xfs' %}
      {{ raise('profile::volumes sets quotas only on xfs') }}
    {% endif %}
    {% if 'size' in volume %}
{{ id }}-disk:
  wait.command:
    - name: >-
        blockdev --getsize64 {{ volume.glob }} | awk '{ all += $1 } END { exit !(NR && all >= {{ volume.size }}e9) }'
    - timeout: 120
    - require_in:
      - lvm: {{ id }}-group
    {% endif %}

{{ id }}-group:
  lvm.vg_present:
    - name: {{ name }}_vg
    - devices: {{ volume.glob | json }}
    - require:
      - pkg: volume-tools

{{ id }}:
  lvm.lv_present:
    - name: {{ name | json }}
    - vgname: {{ name }}_vg
    - extents: 100%FREE
    - require:
      - lvm: {{ id }}-group
  blockdev.formatted:
    - name: {{ device }}
    - fs_type: {{ type }}
    - require:
      - lvm: {{ id }}
  mount.mounted:
    - name: {{ point }}
    - device: {{ device }}
    - fstype: {{ type }}
    - opts: {{ 'nofail,usrquota' if volume.get('quota') else 'nofail' }}  {# or a lost disk would stop the boot #}
    - mkmnt: true
    - require:
      - blockdev: {{ id }}
  file.directory:
    - name: {{ point }}
    - user: {{ volume.get('owner', 'root') | json }}
    - group: {{ volume.get('group', 'root') | json }}
    - mode: {{ volume.get('mode', '0755') | json }}
    - require:
      - mount: {{ id }}

    {% if volume.get('bind_mount', true) %}
{{ id }}-bind:
  mount.mounted:
    - name: {{ volume.get('bind_target', '/' ~ name) | json }}
    - device: {{ point }}
    - fstype: none
    - opts: bind,nofail
    - mkmnt: true
    - require:
      - mount: {{ id }}
    {% endif %}

    {% if volume.get('enable_resize') %}
{{ id }}-size:
  cmd.run:
    - name: >-
        pvresize $(pvs --noheadings -o pv_name -S vg_name={{ name }}_vg) && lvextend -r -l +100%FREE {{ device }}
    - onlyif: >-
        pvs --noheadings --nosuffix --units m -o dev_size,pv_used -S vg_name={{ name }}_vg
        | awk '$1 - $2 > 16 { room = 1 } END { exit !room }'
    - require:
      - mount: {{ id }}
    {% endif %}

    {% if volume.get('quota') %}
      {% set limits %}{% for limit, value in volume.quota | dictsort %} {{ limit }}={{ value }}{% endfor %}{% endset %}
{{ id }}-quota:
  file.managed:
    - name: /etc/xfs-quotas/{{ tag }}-{{ name }}
    - contents: limit -u{{ limits }} -d
    - makedirs: true
  cmd.run:
    - name: xfs_quota -x -c "$(cat /etc/xfs-quotas/{{ tag }}-{{ name }})" {{ point }}
    - onchanges:
      - file: {{ id }}-quota
      - mount: {{ id }}
    {% endif %}
  {% endfor %}
{% endfor %}
