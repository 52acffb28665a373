#!/bin/bash
# install.sh BUILD PART...: what make install does, for the parts agent, master and relay. Each is also a package.
# It reads PREFIX and DESTDIR, and UNIT_DIR and ZSH_DIR for a distribution that keeps those files elsewhere.
set -euo pipefail
build=$1
shift

: "${PREFIX:=}" "${DESTDIR:=}"

# Units need absolute paths, and not every shell expands the ~ of PREFIX=~/.local.
prefix=$(realpath -ms -- "${PREFIX/#\~/$HOME}/")
prefix=${prefix%/}
destination=${DESTDIR/#\~/$HOME}
share=$prefix/share
units=${UNIT_DIR:-$prefix/lib/systemd/system}

# put FILE PATH [MODE]
put() { install -D -m "${3:-644}" -- "$1" "$destination$2"; }

put_program() {
    put "$build/bin/$1" "$prefix/bin/$1" 755
    put packaging/completion/reeve.bash "$share/bash-completion/completions/$1"
    sed "1s/.*/#compdef $1/" packaging/completion/reeve.zsh | put /dev/stdin "${ZSH_DIR:-$share/zsh/site-functions}/_$1"
}

put_manual() { put "$build/share/man/man${1##*.}/$1" "$share/man/man${1##*.}/$1"; }

put_daemon() {
    local unit program=$prefix/bin/$1
    put_program "$1"
    put_manual "$1.8"
    put_manual "$1.yaml.5"
    [[ $program != *' '* ]] || program=\"$program\"
    unit=$(<"packaging/systemd/$1.service")
    put /dev/stdin "$units/$1.service" <<<"${unit//"/usr/bin/$1"/"${program//%/%%}"}"
}

put_user() { put "packaging/systemd/$1.sysusers" "$prefix/lib/sysusers.d/$1.conf"; }

# A class that an older release had must not stay.
put_tree() {
    local tree=$destination$share/reeve/${1##*/}
    rm -rf -- "$tree"
    install -d -- "${tree%/*}"
    cp -R -- "$1" "$tree"
    chmod -R u=rwX,go=rX -- "$tree"
}

install_agent() {
    put_daemon reeve-agent
    put packaging/systemd/reeve-ready@.path "$units/reeve-ready@.path"
}

install_relay() {
    put_daemon reeve-relay
    put_user reeve-relay
}

install_master() {
    put_daemon reeve-master
    put_user reeve-master
    put_program reeve
    put_manual reeve.1
    put_tree states/classes
    put_tree packaging/site
    put_tree packaging/cluster
    put packaging/prometheus/alerts.yaml "$share/reeve/prometheus-alerts.yaml"
    put packaging/cloud-init.yaml "$share/reeve/cloud-init.yaml"
}

for part; do "install_$part"; done
echo "Installed in $destination$prefix/: $*"
