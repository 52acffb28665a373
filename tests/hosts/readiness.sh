#!/bin/bash
# The library's slurmd waits for the first good run, with the class from docs/install.md. Its master is on the same host.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
if ! inside; then
    offer slurmd slurm-client munge libpam-slurm-adopt openssh-server
    boot_empty deb node1
    th exec node1 bash /root/tests/readiness.sh first_boot
    for step in second_boot third_boot; do
        th stop node1
        th up node1
        th exec node1 bash /root/tests/readiness.sh $step
    done
    exit
fi
cd /root
site=/etc/reeve/site

is_held() {
    if reeve-agent --await-ready 1s 2>/dev/null; then fail "ready after $1"; fi
    same "$(property ActiveState slurmd)" inactive
}

fails_only_the_canary() {
    reeve run node1 --timeout 4m >/dev/null || true
    same "$(sql "SELECT DISTINCT id FROM results WHERE status != 'changed'")" canary
}

first_boot() {
    quietly apt-get install -y ./reeve-{agent,master}_*.deb
    cat >$site/data/common.yaml <<END
site::tags: {mgmt: [profile::slurm::controller], node: [profile::slurm::node, slurmd_waits, canary]}
profile::slurm::base::auth_key: $(head -c 48 /dev/urandom | base64)
profile::slurm::base::enable_cgroups: false
END
    example install.md 'Waiting for' >$site/classes/slurmd_waits.sls
    echo 'canary: {cmd.run: [name: "false", unless: test -e /etc/healthy, order: last]}' >$site/classes/canary.sls
    echo '127.0.0.1 mgmt1' >>/etc/hosts
    systemctl enable -q --now reeve-master
    bash -c "$(reeve token create --command)"
    fails_only_the_canary
    is_held 'a failed run'
    touch /etc/healthy
    quietly reeve run node1 --test
    is_held 'a dry run'
    quietly reeve run node1 --class canary
    is_held 'a part of a run'
    mkdir empty
    echo '{site::tags: {}}' >$site/data/nodes/confined.yaml
    quietly reeve-agent --state-dir confined --name confined --root empty --once --join "$(reeve token create)"
    is_held 'a confined run'
    quietly reeve run node1
    reeve-agent --await-ready 1s
    await systemctl is-active slurmd
    quietly reeve run node1
    same "$(systemctl is-enabled slurmd)" enabled
    echo 'ok: slurmd is installed by one run, and starts after the first good one'
    rm /etc/healthy
}

second_boot() {
    await reeve ping node1
    fails_only_the_canary
    is_held 'a boot'
    quietly timeout 120 apt-get install -y --reinstall slurmd
    is_held "its package's script"
    printf '%s\n' '[Service]' 'ExecStart=sleep infinity' | tee /etc/systemd/system/{wanted,dropped}.service >/dev/null
    for unit in wanted dropped; do cp -r /etc/systemd/system/{slurmd,$unit}.service.d; done
    systemctl start wanted dropped
    quietly systemctl stop dropped
    touch /etc/healthy
    quietly reeve run node1
    await systemctl is-active slurmd
    await systemctl is-active wanted
    same "$(property ActiveState dropped)" inactive
    echo 'ok: it waits again after a boot, and holds up neither that nor its package'
    systemctl disable -q reeve-master
}

third_boot() {
    reeve-agent --await-ready 2m
    await systemctl is-active slurmd
    echo 'ok: a run from the cache counts'
}

"$1"
