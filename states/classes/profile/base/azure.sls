{# Removes Azure's guest agent, which would change accounts and disks by itself, and names the data disks as it did. #}
{% from 'profile/platform.jinja' import platform %}

azure-agent:
  pkg.purged:
    - name: {{ platform.azure.agent }}

/etc/udev/rules.d/66-azure-storage.rules:
  file.managed:
    - makedirs: true
    - contents: |
        # Managed by Reeve: profile::base::azure
        ACTION=="add|change", SUBSYSTEM=="block", ENV{DEVTYPE}=="disk", \
          ATTRS{device_id}=="?f8b3781b-1e82-4818-a1c3-63d806ec15bb?", \
          PROGRAM="/bin/sh -c 'readlink /sys/class/block/%k/device | cut -d: -f4'", \
          SYMLINK+="disk/azure/scsi1/lun%c"
    - require:
      - pkg: azure-agent

azure-disk-names:
  cmd.run:
    - name: udevadm control --reload && udevadm trigger --subsystem-match=block --settle
    - onlyif: test -S /run/udev/control
    - onchanges:
      - file: /etc/udev/rules.d/66-azure-storage.rules
    - before:
      - sls: profile.volumes
