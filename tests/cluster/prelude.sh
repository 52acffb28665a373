# shellcheck shell=bash
# A Slurm cluster, from the site that reeve init --cluster writes, and what must hold of it.
#
#   master ─┬─ mgmt1, login1
#           └─ relay ── node1, node2, node3
# shellcheck source=tests/hosts/prelude.sh
. "$(dirname "$0")/../hosts/prelude.sh"

hosts=(mgmt1 login1 node1 node2)
password='open sesame'
shares=$TEST_HOSTS_DIR/shares

reeve() { th exec master reeve "$@"; }
sql() { reeve sql "$1" --csv | tail -n +2 | tr -d '\r' | xargs; }
address() { awk -v host="$1" '$3 == host { print $1 }' "$TEST_HOSTS_DIR/addresses"; }
as_ada() { th exec "$1" timeout 60 runuser -l ada -c "$2"; }

# start HOST ROLE OPTION...: gives a host that one program, as a unit. It knows no other host's name.
start() {
    local host=$1 role=$2
    shift 2
    th exec "$host" sh -c "echo 127.0.0.1 localhost >/etc/hosts
        apt-get -qq update && apt-get -qq install -y ${libraries[*]}" >/dev/null 2>&1
    tar -C "$REEVE_BUILD" -c "bin/reeve-$role" | th exec "$host" tar -C /usr/local -x
    printf '%s\n' '[Service]' "ExecStart=/usr/local/bin/reeve-$role $*" |
        th exec "$host" tee "/etc/systemd/system/reeve-$role.service" >/dev/null
    th exec "$host" systemctl start "reeve-$role"
}

# The hosts' kernel has no NFS and no control groups to give away, so one directory stands in for the share.
up_with_home() { TEST_HOSTS_NSPAWN=--bind=$shares:/home th up "$@" >/dev/null; }

write_site() {
    th exec master bash -e <<END
reeve init --cluster $site >/dev/null
ssh_key='$(cat "$TEST_HOSTS_DIR/ada.pub")'
sealed=\$(printf %s '$password' | reeve secret seal --site $site)
sed -i '/^profile::users::ldap::users/d' $site/data/common.yaml
cat >>$site/data/common.yaml <<DATA
site::enable_chaos: $1
site::skip: [profile::nfs]
profile::slurm::base::enable_cgroups: false
profile::squid::server::cvmfs_acl_regex: ['^login1$']
profile::jupyterhub::hub::register_url: https://example.org/join
profile::users::ldap::users:
  ada: {passwd: '\$sealed', public_keys: ['\$ssh_key']}
  guest: {count: 2}
profile::slurm::accounting::admins: [guest1]
profile::slurm::accounting::accounts: {physics: {Fairshare: 2, MaxJobs: 100}}
profile::slurm::accounting::users: {guest2: [physics]}
profile::slurm::accounting::options: {MaxSubmit: 500}
profile::slurm::accounting::db_users: [{username: reader, password: 'a b', host: 127.0.0.1, privileges: [SELECT]}]
DATA
reeve check --site $site --strict
END
}

# start_cluster SEED: false, or what site::enable_chaos shuffles with.
start_cluster() {
    local host direct relayed
    offer munge slurm-client slurmd slurmctld slurmdbd libpam-slurm mariadb-server slapd ldap-utils openssl \
        openssh-server rsyslog logrotate sssd-ldap sssd-tools libnss-sss libpam-sss postfix fail2ban python3-systemd \
        squid caddy prometheus-node-exporter jupyterhub
    rm -rf "$shares" "$TEST_HOSTS_DIR"/ada*
    mkdir -m 755 "$shares"
    ssh-keygen -qt ed25519 -N '' -C ada -f "$TEST_HOSTS_DIR/ada"
    th up relay >/dev/null
    up_with_home "${hosts[@]}"
    boot master >/dev/null
    th exec master rm -r $site
    write_site "$1"
    th exec master systemd-run -qu reeve-master reeve-master --site $site --secret-key $site.key \
        --listen "$(address master):7460"
    await reeve relay list
    start relay relay --listen "$(address relay):7461" --join "$(reeve token create --relay 'node*')"
    await reeve token create --via relay
    direct=$(reeve token create --uses 2)
    relayed=$(reeve token create --via relay --uses 2)
    for host in node1 node2; do start $host agent --join "$relayed" & done
    for host in login1 mgmt1; do start $host agent --join "$direct" & done
    wait
}

# Nothing here starts a run. It waits until every host has had one, and none has been running for a while.
settle() {
    local deadline=$((SECONDS + 1200)) busy=$SECONDS host
    while ((SECONDS - busy < 8)); do
        [ $SECONDS -lt $deadline ] || fail 'the cluster does not come to rest'
        sleep 0.5
        for host in "${hosts[@]}"; do
            if th exec "$host" pgrep -x reeve-agent-run >/dev/null; then busy=$SECONDS; fi
        done
    done
    [ "$(sql "SELECT count(*) FROM nodes WHERE status IN ('ok', 'changed')")" = ${#hosts[@]} ] ||
        fail "$(reeve results --failed)"
    echo "ok: ${hosts[*]} have converged by themselves, in $(sql 'SELECT count(*) FROM runs') runs"
}

check_users() {
    local host
    same "$(th exec mgmt1 ldapsearch -xLLL -b dc=cluster uid=ada uidNumber userPassword | xargs)" \
        'dn: uid=ada,ou=people,dc=cluster uidNumber: 60001'
    for host in "${hosts[@]}"; do
        await th exec "$host" id ada
        same "$(th exec "$host" id -Gn ada)" 'ada def-everyone'
    done
    same "$(th exec mgmt1 stat -c '%U %a' /home/ada /home/ada/.profile /scratch/ada | xargs)" 'ada 700 ada 644 ada 700'
    same "$(th exec mgmt1 stat -c '%G %a' /project/def-everyone)" 'def-everyone 2770'
    same "$(th exec login1 sacctmgr -nP show user withassoc format=User,Account,AdminLevel,MaxJobs | sort | xargs)" \
        'ada|def-everyone|None| guest1|def-everyone|Administrator| guest1|root|Administrator| guest2|def-everyone|None| guest2|physics|None|100 root|root|Administrator|'
    echo 'ok: a user of the data is in LDAP, is known everywhere, and has a home and an account'
}

idle_nodes() { [ "$(th exec login1 sinfo -hN -t idle -o %N | xargs)" = "$*" ]; }
job_recorded() { [[ $(as_ada login1 'sacct -nPX -o JobName,Account,State,NodeList') == *"$1"* ]]; }

check_jobs() {
    await idle_nodes node1 node2
    same "$(as_ada login1 'srun -N2 hostname' | sort | xargs)" 'node1 node2'
    await job_recorded 'hostname|def-everyone|COMPLETED|node[1-2]'
    echo 'ok: srun -N2 works, and sacct shows the job'
}

check_logins() {
    local ssh='ssh -o BatchMode=yes' with_key
    same "$(as_ada login1 "salloc -Q -N2 $ssh node1 $ssh node2 hostname")" node2
    await idle_nodes node1 node2
    if as_ada login1 "$ssh node1 true" >/dev/null 2>&1; then fail 'a node admits a user who has no job there'; fi
    th exec node1 install -m 600 /dev/stdin /root/ada <"$TEST_HOSTS_DIR/ada"
    read -ra with_key <<<"$ssh -i /root/ada -l ada"
    same "$(th exec node1 "${with_key[@]}" login1 id -un)" ada
    if th exec node1 "${with_key[@]}" mgmt1 true 2>/dev/null; then fail 'mgmt1 admits a user without a rule'; fi
    echo 'ok: host-based SSH and keys from LDAP work, where they should'
}

# fetch HOST ARGUMENT...: this machine's curl, in that host's network.
fetch() {
    local host=$1
    shift
    ip netns exec "$(ip netns list | grep -o "^th$(printf %s "$TEST_HOSTS_DIR" | cksum | cut -d' ' -f1)-$host\b")" \
        curl -qsk --max-time 20 --noproxy '' --proxy '' "$@"
}
status_of() { fetch "$@" -o /dev/null -w '%{http_code}'; }
mail_arrived() { [[ $(th exec login1 mailq) == *someone@example.org* ]]; }

check_services() {
    local hub=jupyter.cluster.example.org to_proxy squid
    to_proxy=(node1 --connect-to "::$(address login1):")
    squid=(node1 --proxy "$(address mgmt1):3128")
    th exec node1 logger 'a line from a node'
    await th exec mgmt1 grep 'a line from a node' /var/log/hosts/node1.log
    th exec node1 sendmail someone@example.org <<<'Subject: from a node'
    await mail_arrived
    [[ $(fetch login1 "$(address node2):9100/metrics") == *node_load1* ]] || fail 'no metrics'
    same "$(status_of "${squid[@]}" http://login1:9100/metrics) $(status_of "${squid[@]}" http://node2:9100/)" '200 403'
    [[ $(th exec login1 fail2ban-client status) == *sshd* ]] || fail 'no jail'
    await fetch "${to_proxy[@]}" -f https://$hub/hub/login
    [[ $(fetch "${to_proxy[@]}" -L https://cluster.example.org) == *https://example.org/join* ]] || fail 'no login page'
    same "$(fetch "${to_proxy[@]}" https://$hub/robots.txt | xargs)" 'User-agent: * Disallow: /'
    same "$(status_of "${to_proxy[@]}" https://$hub/hub/login -d username=ada --data-urlencode "password=$password")" 302
    [[ $(fetch "${to_proxy[@]}" https://$hub/hub/login -d username=ada -d password=wrong) == *'Invalid user'* ]] ||
        fail 'a wrong password is not refused'
    echo 'ok: logs and mail arrive; the exporter, squid, fail2ban, the proxy and JupyterHub answer'
}

check_rest() {
    local ran
    ran=$(reeve run '*' --json) || fail "$ran"
    [ "$(grep -c '"status": "ok"' <<<"$ran")" = ${#hosts[@]} ] || fail "$ran"
    echo 'ok: another run changes nothing'
}

check_growth() {
    local plan
    th exec master sh -c "cp -R $site /srv/next && sed -i 's/node.1-2./node[1-3]/' /srv/next/inventory.yaml"
    plan=$(reeve plan --site /srv/next)
    for part in '+NodeName=node3 State=FUTURE' /etc/ssh/shosts.equiv slurmctld; do
        [[ $plan == *"$part"* ]] || fail "no $part in: $plan"
    done
    th exec master cp /srv/next/inventory.yaml $site
    up_with_home node3
    hosts+=(node3)
    start node3 agent --join "$(reeve token create --via relay)"
    settle
    await idle_nodes node1 node2 node3
    await th exec node3 id ada
    same "$(as_ada login1 'srun -N3 hostname' | sort | xargs)" 'node1 node2 node3'
    echo 'ok: a new node shows in the plan, and takes jobs once it has enrolled'
}

# build_and_check SEED
build_and_check() {
    start_cluster "$1"
    settle
    check_users
    check_jobs
    check_logins
    check_services
    check_rest
    check_growth
    check_rest
}
