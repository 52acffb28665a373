"""What the class library compiles to. tests/cluster and tests/hosts run it."""

import base64
import json
import os
import re
import shutil
import stat
import unittest

from support import contains, reeve, reeve_json, same, write_files

FAMILIES = {
    "Debian": {"release": {"major": "12"}, "distro": {"codename": "bookworm"}},
    "RedHat": {"release": {"major": "9"}},
}
ADDRESSES = {"mgmt1": "10.0.0.1", "login1": "10.0.0.2", "node1": "10.0.0.3"}  # node2 has not reported
PROCESSORS = {"count": 8, "physicalcount": 2, "cores": 2, "threads": 2}


def cluster(tmp, data=None, family="Debian"):
    site, system = tmp / "site", {"os": {"family": family, **FAMILIES[family]}}
    reeve("init", "--cluster", site)
    machine = {"processors": PROCESSORS, "memory": {"system": {"total_bytes": 2**32}}}
    for name, address in ADDRESSES.items():
        write_files(site, {f"facts/{name}.json": json.dumps({**system, **machine, "networking": {"ip": address}})})
    write_files(site, {"facts/default.json": json.dumps(system)})
    with open(site / "data/common.yaml", "a") as common:
        common.writelines(f"{key}: {json.dumps(value)}\n" for key, value in (data or {}).items())
    return site


def options(site, node):
    return ["--site", site, "--node", node, "--secret-key", f"{site}.key"]


def catalog(site, node, *more):
    return reeve("compile", *options(site, node), *more).stdout


def states(site, node, *more):
    return reeve_json("compile", *options(site, node), *more)["states"]


def secret(site, key):
    return reeve_json("lookup", key, *options(site, "mgmt1"), "--reveal")


def test_init_makes_new_secrets_and_keeps_their_key_outside(tmp):
    first, second = cluster(tmp / "a"), cluster(tmp / "b")
    same(stat.S_IMODE((tmp / "a/site.key").stat().st_mode), 0o600)
    keys = ["profile::slurm::base::auth_key", "profile::slurm::accounting::password"]
    values = [secret(site, key) for site in (first, second) for key in keys]
    same([len(base64.b64decode(value)) for value in set(values)], [48] * 4)
    assert values[0] not in (first / "data/common.yaml").read_text()
    contains(reeve("check", "--site", first, "--strict").stdout, "0 errors")
    shutil.rmtree(first)
    contains(reeve("init", "--cluster", first, status=2).stderr, "site.key exists already")
    assert not first.exists()
    contains(reeve("init", "--cluster", "--from-salt", "a", "b", first, status=2).stderr, "exclude each other")


def test_secrets_reach_only_who_needs_them(tmp):
    site = cluster(tmp, {"profile::users::ldap::users": {"ada": {"passwd": "hunter22"}}})
    keys = ["slurm::accounting::password", "openldap::server::admin_password", "openldap::server::ca_key"]
    secrets = ["hunter22", *(max(secret(site, f"profile::{key}").split(), key=len) for key in keys)]
    same([each in catalog(site, "mgmt1", "--reveal") for each in secrets], [True] * 4)
    for text in catalog(site, "mgmt1"), catalog(site, "login1", "--reveal"), catalog(site, "node1", "--reveal"):
        same([each for each in secrets if each in text], [])


def test_hosts_find_one_another(tmp):
    site = cluster(tmp)
    contains(
        catalog(site, "node1"),
        "SlurmctldHost=mgmt1(10.0.0.1)",
        "AccountingStorageHost=10.0.0.1",
        "NodeName=node1 NodeAddr=10.0.0.3 CPUs=8 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=3584",
        "NodeName=node2 State=FUTURE",
        "ldap_uri = ldap://10.0.0.1",
        "relayhost = [10.0.0.2]",
        "10.0.0.1:/home",
    )
    exports = "/home 10.0.0.2(rw,no_subtree_check) 10.0.0.1(rw,no_subtree_check,no_root_squash) 10.0.0.3("
    contains(catalog(site, "mgmt1"), exports, "access_provider = deny")
    contains(catalog(site, "login1"), "mynetworks = 127.0.0.0/8, 10.0.0.2, 10.0.0.1, 10.0.0.3")


def test_nobody_is_shut_out_or_let_in_by_oversight(tmp):
    data = {"profile::sssd::client::deny_access": True, "profile::users::ldap::users": {"ada": {}}}
    site = cluster(tmp, data)
    login = catalog(site, "login1")
    contains(login, "ignoreip = 127.0.0.1/8 ::1 10.0.0.2 10.0.0.1 10.0.0.3\n", "account required pam_sss.so")
    assert "ingroup" not in login
    (ada,) = (each for each in states(site, "mgmt1") if each["id"] == "ldap-user-ada")
    same(ada["args"]["attributes"], {"sshPublicKey": []})
    twins = "{a: {x: {glob: /dev/a}}, b: {x: {glob: /dev/b}}}"
    for line, cause in {
        "profile::users::local::users: {ada: {public_keys: [], manage_home: false}}": "needs a home",
        f"profile::users::local::users: {{ada: {{public_keys: [ssh-ed25519 {'A' * 64}]}}}}": "cut short",
        "profile::users::local::users: {ada: {public_keys: [id_rsa.pub]}}": "cut short",
        f"profile::volumes::devices: {twins}": "have the same name",
    }.items():
        write_files(site, {"data/nodes/node1.yaml": line})
        contains(reeve("compile", *options(site, "node1"), status=2).stderr, cause)


def test_settings_that_may_hold_a_password_are_withheld(tmp):
    data = {
        "profile::sssd::client::domains": {"other": {"ldap_default_authtok": "hunter22"}},
        "profile::jupyterhub::hub::config": {"OAuthenticator": {"client_secret": "hunter22"}},
    }
    site = cluster(tmp, data)
    same([catalog(site, "login1", *more).count("hunter22") for more in ([], ["--reveal"])], [0, 2])


def every_class_compiles_alone(site):
    names = [each["name"] for each in reeve_json("doc")["classes"]]
    assert len(names) > 40
    for name in names:
        states(site, "mgmt1", "--class", name)


EVERYTHING = {
    "profile::mail::dkim::private_key": "key",
    "profile::ceph::client::install::release": "reef",
    "profile::slurm::base::slurm_version": "23.11",
    "profile::slurm::accounting::admins": ["ada"],
    "profile::users::ldap::users": {"ada": {"groups": ["rrg-a"]}, "user": {"count": 10}},
    "profile::accounts::skel_archives": [{"filename": "lab.tar.gz", "source": "https://example.org/main"}],
    "profile::nfs::server::enable_client_quotas": True,
    "profile::volumes::devices": {"nfs": {"home": {"glob": "/dev/vd*", "quota": {"bhard": "1g"}}}},
}


def test_debian(tmp):
    site = cluster(tmp, EVERYTHING)
    every_class_compiles_alone(site)
    contains(catalog(site, "mgmt1"), "uid=user01,", "uid=user10,", "/home/ada/lab", "/project/rrg-a", "23.11.*")


def test_red_hat(tmp):
    site = cluster(tmp, EVERYTHING, "RedHat")
    every_class_compiles_alone(site)
    contains(catalog(site, "mgmt1"), "slurm-slurmctld", "/etc/openldap/schema", "authselect")
    write_files(site, {"facts/node1.json": json.dumps({"os": {"family": "RedHat", "release": {"major": "8"}}})})
    same([each["name"] for each in states(site, "node1", "--class", "profile::base::powertools")], ["powertools"])


def test_any_order_of_classes_has_no_cycle(tmp):
    site = cluster(tmp, EVERYTHING)
    plain = {node: sorted(each["id"] for each in states(site, node)) for node in ADDRESSES}
    for seed in 1, 2, 3:
        write_files(site, {f"data/nodes/{node}.yaml": f"site::enable_chaos: {seed}" for node in ADDRESSES})
        same({node: sorted(each["id"] for each in states(site, node)) for node in ADDRESSES}, plain)


def remedy_in(message):
    return message[re.search(r"^site::skip:", message, re.MULTILINE).start() :]


def test_one_error_names_all_that_is_not_there_and_its_remedy(tmp):
    data = {
        "site::all": ["yum_cron", "old"],
        "site::skip": ["old"],
        "site::tags": {"mgmt": ["profile::slurm::controller"], "node": ["profile::gpu", "profile::slurm::node"]},
        "profile::slurm::controller::tfe_token": "hunter22",
        "profile::slurm::controller::tfe_workspace": "",
        "profile::slurm::node::enable_tmpfs_mounts": True,
    }
    site = cluster(tmp, data)
    message = reeve("compile", *options(site, "mgmt1"), status=2).stderr
    contains(message, "no class 'yum_cron'", "profile::slurm::controller::tfe_token cannot be honoured")
    assert "hunter22" not in message
    nulls = "profile::slurm::controller::tfe_token: null\nprofile::slurm::node::enable_tmpfs_mounts: null\n"
    same(remedy_in(message), "site::skip:\n  - old\n  - yum_cron\n  - profile::gpu\n" + nulls)
    contains(reeve("check", "--site", site, status=2).stderr, remedy_in(message))
    with open(site / "data/common.yaml", "a") as common:
        common.write(remedy_in(message))
    contains(reeve("check", "--site", site).stdout, "0 errors")


def test_magic_castle(tmp):
    """MAGIC_CASTLE names a tree that has facts/ and, in keys/, the keys to its secrets."""
    if "MAGIC_CASTLE" not in os.environ:
        raise unittest.SkipTest("needs MAGIC_CASTLE")
    site = shutil.copytree(os.environ["MAGIC_CASTLE"], tmp / "site")
    given = ["--site", site, *(option for key in site.glob("keys/*private*") for option in ("--pkcs7-key", key))]
    message = reeve("compile", *given, "--node", "node1", status=2).stderr
    write_files(site, {"data/user_data/reeve.yaml": remedy_in(message)})
    contains(reeve("check", *given, "--strict").stdout, "0 errors")


def test_arguments_of_the_directory_and_slurm_states(tmp):
    for state, cause in {
        "ada: ldap.present": "distinguished name",
        "a=b: {ldap.present: [attributes: {'cn: x': y}]}": "names of attributes",
        "a=b: {ldap.present: [numbered: uidNumber]}": "go together",
        "a: {sacctmgr.account: [settings: {Description: 'a|b'}]}": "one line of text",
        "a: sacctmgr.user": "account",
    }.items():
        write_files(tmp, {"classes/a.sls": state})
        contains(reeve("compile", "--site", tmp, "--node", "n", "--class", "a", status=2).stderr, cause)
