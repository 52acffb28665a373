#!/bin/bash
# The service states, against the real systemd.
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/prelude.sh"
on_test_host dbus

units=/etc/systemd/system
class() { cat >$site/classes/t.sls; }
is() { same "$(systemctl is-active "$1") $(systemctl is-enabled "$1")" "$2"; }
logged() { same "$(xargs </run/app.log)" "$1" && : >/run/app.log; }
cat >/usr/lib/systemd/system/app.service <<'END'
[Unit]
StartLimitIntervalSec=0
[Service]
ExecStartPre=sh -c 'echo start$$N >>/run/app.log'
ExecStart=sleep infinity
ExecReload=sh -c 'test ! -e /run/refuse && echo reload >>/run/app.log'
[Install]
WantedBy=multi-user.target
END

# step CHANGES STATE RESULT
step() {
    class <<<"app: {$2}"
    converge "$1" t
    is app "$3"
}
step 1 'service.enabled: []' 'inactive enabled'
step 1 'service.running: []' 'active enabled'
step 1 'service.disabled: []' 'active disabled'
step 1 'service.dead: [enable: true]' 'inactive enabled'
step 1 'service.masked: []' 'inactive masked'
step 0 'service.unmasked: [runtime: true]' 'inactive masked'
step 0 'service.dead: [enable: false]' 'inactive masked'
class <<<'app: service.running'
refuses 'unmask would change that' t
step 1 'service.running: [unmask: true, enable: false]' 'active disabled'
step 1 'service.masked: [runtime: true]' 'active masked-runtime'
step 1 'service.enabled: [unmask_runtime: true]' 'active enabled'
step 1 'service.masked: []' 'active masked'
step 1 'service.unmasked: []' 'active enabled'
step 1 'service.dead: [enable: false, sig: sleep]' 'inactive disabled'
step 1 'service.running: [no_block: true, init_delay: 0.5]' 'active disabled'
logged 'start start start'

echo "a dry run allows for an earlier state of the same unit"
class <<<'{a: {service.dead: [name: app]}, b: {service.dead: [name: app.service]}}'
converge 1 t

echo "what is not there is dead and disabled, and can be masked"
class <<<'{a: {service.dead: [name: none, enable: false]}, b: {service.disabled: [name: none]}}'
converge 0 t
class <<<'none: service.enabled'
refuses 'does not exist' t
class <<<'none: service.masked'
converge 1 t
class <<<'{getty@: service.masked, serial-getty@.service: service.masked}'
converge 2 t
same "$(readlink $units/getty@.service)" /dev/null
class <<<'getty@.service: service.unmasked'
converge 1 t

echo "a unit that keeps failing and starting again is stopped"
printf '[Unit]\nStartLimitIntervalSec=0\n[Service]\nExecStart=false\nRestart=always\nRestartSec=60\n' >$units/loop.service
systemctl start loop || true
class <<<'loop: {service.dead: [wait: 0.2]}'
converge 1 t
is loop 'inactive static'
class <<<'loop: service.masked'
refuses 'where the mask would go' t --test

# watched RELEASE ARGUMENTS: the unit's drop-in and two more files.
watched() {
    class <<END
$units/app.service.d/n.conf: {file.managed: [makedirs: true, contents: ["[Service]", "Environment=N=$1"]]}
/etc/app.a: {file.managed: [contents: "$1"]}
/etc/app.b: {file.managed: [contents: "$1"]}
app: {service.running: [$2]}
END
}
echo "one restart for three files; a unit that is not watched is only read again"
watched 1 'watch: [file: "*"]' && converge 4 t
watched 2 'watch: [file: "*"]' && converge 4 t
watched 3 'listen: [file: "*"]' && converge 5 t
watched 4 '' && converge 4 t
same "$(systemctl show -p NeedDaemonReload -p Environment --value app | sort | xargs)" 'N=4 no'
logged 'start1 start2 start3'

echo "a reload that failed is owed"
watched 5 'watch: [file: "*"], reload: true'
touch /run/refuse
refuses 'systemctl exited' t
rm /run/refuse
converge 1 t
logged reload

echo "so is a restart that the run did not live to do"
watched 6 'watch: [file: "*"], require: [cmd: die]'
# shellcheck disable=SC2016 # for the state's shell
echo 'die: {cmd.run: [name: "touch /run/died; kill -9 $PPID", creates: /run/died, require: [file: "*"]]}' >>$site/classes/t.sls
if apply t; then fail 'it survived'; fi
logged ''
converge 1 t
logged start6

echo "a service that ends soon after its start has failed, whoever started it"
printf '[Service]\nExecStart=sh -c "sleep 0.5; exit 3"\n' >$units/brief.service
printf '[Unit]\nStartLimitIntervalSec=0\n[Service]\nExecStart=timeout 0.5 sleep 9\nRestart=always\nRestartSec=0\n' >$units/flap.service
class <<<'brief: service.running'
out=$(apply t) && fail "$out"
[[ $out == *'did not stay up (exit-code, status 3)'* || $out == *'still not as declared'* ]] || fail "$out"
class <<<'{brief: service.running, touch /run/rescued: {cmd.run: [onfail: [brief]]}}'
refuses 'touch /run/rescued' t
rm /run/rescued
class <<<'{brief: {service.running: [failhard: true]}, later: test.nop}'
refuses 'a state with failhard failed' t
printf '[Service]\nExecStart=sh -c "sleep 0.5; ! mkdir /run/tried && exec sleep infinity"\n' >$units/second.service
class <<<'second: {service.running: [retry: {attempts: 3, interval: 0}]}'
out=$(apply t) || fail "$out"
[[ $out == *'after 2 attempts'* ]] || fail "$out"
printf '[Service]\nExecStart=sleep 1\n' | tee $units/quits.service >$units/idle.service
class <<<'quits: service.running'
out=$(apply t) && fail "$out"
[[ $out == *'did not stay up;'* || $out == *'still not as declared'* ]] || fail "$out"
class <<<'{systemctl start flap: cmd.run, flap: service.running}'
refuses 'did not stay up' t
systemctl stop flap
printf '[Unit]\nStartLimitIntervalSec=0\n[Service]\nExecStart=tail -f /run/mended\nRestart=always\n' >$units/mended.service
systemctl start mended
timeout 60 sh -c 'until systemctl show -p NRestarts mended | grep -q =[1-9]; do sleep 0.1; done'
class <<<'{/run/mended: file.managed, mended: service.running}'
out=$(apply t) || fail "$out"
class <<<'{a: test.succeed_with_changes, brief: {service.running: [onlyif: false]}}'
apply t >/dev/null

echo "it is no failure to be done, to be idle behind a socket, or to be stopped by a later state"
printf '[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=true\n' >$units/once.service
printf '[Socket]\nListenStream=/run/idle\n' >$units/idle.socket
class <<<'{once: service.running, idle.socket: service.running, app: service.running, systemctl stop app: cmd.run,
    idle: service.running}'
out=$(apply t) || fail "$out"
systemctl start app

echo "guards ask about units, and a dry run allows for earlier states"
class <<'END'
app: {service.dead: [enable: false]}
/run/asked:
  file.managed:
    - onlyif: [{fun: service.disabled, name: app}, {fun: service.available, name: app}, {fun: service.missing, name: no-such}]
    - unless: {fun: service.status, args: [app]}
/run/not-asked: {file.managed: [onlyif: {fun: service.enabled, name: app}]}
END
converge 2 t

echo "a run of all classes lists what it no longer manages"
echo 'site::all: [t]' >$site/data/common.yaml
class <<<'{/run/kept: file.managed, /run/gone: file.managed}'
converge 2
class <<<'/run/kept: file.managed'
same "$(apply t | grep -c 'no longer')" 0
same "$(apply --test --json | tr -d ' \n' | grep -o '"unmanaged".*')" \
    '"unmanaged":[{"id":"/run/gone","function":"file.managed","name":"/run/gone"}]}'
same "$(apply | grep 'no longer')" 'no longer managed: file.managed /run/gone'
same "$(apply | grep -c 'no longer')" 0

echo "a unit in /etc takes the place of a package's that is running"
printf '%s\n' '[Service]' 'ExecStart=sleep 1000' >/usr/lib/systemd/system/shadowed.service
systemctl start shadowed
class <<END
$units/shadowed.service: {file.managed: [contents: ['[Service]', 'ExecStart=sleep 2000']]}
shadowed: {service.running: [watch: [file: '*']]}
END
converge 2 t
pgrep -fx 'sleep 2000' >/dev/null
