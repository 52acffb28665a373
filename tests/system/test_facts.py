"""The facts of machines that are described by files below a root, and the site's own."""

import json
import os
import shutil
import subprocess
import unittest

from support import BIN, contains, reeve, reeve_json, same, write_files

SITE_FACTS = "etc/reeve/facts.d"
KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIOSlZ4w4hemodJ0AMOJMv87It9pS4+EGEQZ1YtJ4lSrL"
SERVER = {
    "etc/os-release": 'ID="centos"\nVERSION_ID="7"\nVERSION="7 (Core)"\nPRETTY_NAME="CentOS Linux 7 (Core)"\n',
    "etc/redhat-release": "CentOS Linux release 7.9.2009 (Core)\n",
    "etc/selinux/config": "# SELINUX=disabled\nSELINUX=enforcing\nSELINUXTYPE=targeted\n",
    "etc/ssh/ssh_host_ed25519_key.pub": f"ssh-ed25519 {KEY} root@n1\n",
    "run/systemd/system/unit": "",
    "run/udev/data/b8:1": "E:ID_FS_TYPE=xfs\nE:ID_FS_UUID_ENC=x\nE:ID_FS_UUID=12-34\n",
    "sys/fs/selinux/enforce": "0",
    "sys/fs/selinux/policyvers": "31",
    "sys/block/loop0/size": "8\n",
    "sys/block/sda/device/model": "Fast Disk   \n",
    "sys/block/sda/queue/rotational": "0\n",
    "sys/block/sda/size": "3145728\n",
    "sys/block/sda/sda1/dev": "8:1\n",
    "sys/block/sda/sda1/partition": "1\n",
    "sys/block/sda/sda1/size": "2048\n",
    "sys/class/dmi/id/chassis_type": "23\n",
    "sys/class/dmi/id/product_name": "VMware7,1\n",
    "sys/class/dmi/id/sys_vendor": "VMware, Inc.\n",
}


def facts_of(root, files):
    return reeve_json("facts", "--root", write_files(root, files))


def test_a_server_is_described_by_its_files(tmp):
    facts = facts_of(tmp, SERVER)
    same(facts["disks"], {"sda": {"model": "Fast Disk", "size": "1.50 GiB", "size_bytes": 3 << 29, "type": "ssd"}})
    same(
        facts["partitions"]["/dev/sda1"],
        {"size": "1.00 MiB", "size_bytes": 1 << 20, "filesystem": "xfs", "uuid": "12-34"},
    )
    same(facts["dmi"]["chassis"], {"type": "Rack Mount Chassis"})
    same((facts["virtual"], facts["is_virtual"], facts["service_provider"]), ("vmware", True, "systemd"))
    same(facts["os"]["release"], {"full": "7.9.2009", "major": "7", "minor": "9"})
    same(facts["os"]["distro"]["codename"], "Core")
    selinux = facts["os"]["selinux"]
    same((selinux["enabled"], selinux["config_mode"], selinux["current_mode"]), (True, "enforcing", "permissive"))
    same(facts["ssh"]["ed25519"]["fingerprints"]["sha1"], "SSHFP 4 1 6f0c37aa0f54321703601835e236bdd1bdfbd408")
    same(facts_of(tmp, {".dockerenv": ""})["virtual"], "docker")
    same(facts_of(tmp / "bare", {"sys/class/dmi/id/product_name": "R650"})["is_virtual"], False)


def test_grains_follow_from_the_facts(tmp):
    facts = facts_of(tmp / "root", SERVER)
    addresses = {"lo": {"ip": "127.0.0.1"}, "b": {"ip": "192.0.2.1"}, "a": {"ip": "20.0.0.1"}}
    facts["networking"]["interfaces"] = addresses
    want = {
        "virtual": "VMware",
        "init": "systemd",
        "selinux": {"enabled": True, "enforced": "Permissive"},
        "ssds": ["sda"],
        "manufacturer": "VMware, Inc.",
        "osfinger": "CentOS Linux-7",
        "ipv4": ["20.0.0.1", "127.0.0.1", "192.0.2.1"],
    }
    sls = "".join(f"{{% if grains.{k} != {v!r} %}}{{{{ raise('{k}') }}}}{{% endif %}}" for k, v in want.items())
    site = write_files(tmp / "site", {"facts/n1.json": json.dumps(facts), "classes/t.sls": sls + "seen: test.nop\n"})
    contains(reeve("compile", "--node", "n1", "--class", "t", "--site", site).stdout, "seen")


def test_fault3_alt_is_known_by_its_id(tmp):
    for release, family in {
        'NAME="Simply Linux"\nID=altlinux\n': "ALT",
        'NAME="starter kit"\r\nID="altlinux"\r\n': "ALT",
        "NAME=Other\nID=other\nID_LIKE='unheard altlinux'": "ALT",
        'NAME="ALT Server"\nID=other\nID_LIKE=debian\n': "Debian",
    }.items():
        same(facts_of(tmp, {"etc/os-release": release})["os"]["family"], family)


def test_nothing_changes_by_itself(_tmp):
    same(reeve_json("facts"), reeve_json("facts"))


def test_site_facts_as_people_save_them(tmp):
    files = {
        "a.yaml": "\ufeff---\r\nrack: {row: 3}\r\nrole: old\r\nkernel: Mine",
        "b.json": '\ufeff{"gpus": [1, 2]}',
        "c.txt": "\ufeff# note\r\n\r\nRole = web\r\nurl=a=b#c",
        "empty.json": "",
        "comments.yml": "# none yet\n",
        **dict.fromkeys(["c.txt~", "c.txt.dpkg-old", ".c.txt.swp", "README"], "role=stale\nnot a fact\n"),
    }
    facts = facts_of(tmp, {f"{SITE_FACTS}/{name}": text for name, text in files.items()})
    same(
        [facts[name] for name in ("rack", "gpus", "role", "url", "kernel")],
        [{"row": 3}, [1, 2], "web", "a=b#c", "Mine"],
    )


def test_a_broken_site_fact_names_file_and_line(tmp):
    for name, text, line in [
        ("a.yaml", "a: 1\nb: c: d\n", 2),
        ("b.json", '{\n"a": 1,\n"b" 2}', 3),
        ("c.txt", "a=1\n\nsecret words\n", 3),
        ("d.yaml", "- a\n", 1),
        ("e.txt", "a=1".encode("utf-16"), 1),
        ("f.sh", "#!/bin/sh\necho a=1\n", 1),
    ]:
        root = write_files(tmp / name, {f"{SITE_FACTS}/{name}": text})
        error = reeve("facts", "--root", root, status=2).stderr
        contains(error, f"/{SITE_FACTS}/{name}:{line}")
        assert "secret" not in error, error


def test_programs_give_site_facts(tmp):
    if os.geteuid() != 0 or not shutil.which("unshare") or subprocess.run(["unshare", "-m", "true"]).returncode:
        raise unittest.SkipTest("needs root, and a mount namespace")

    def facts(scripts, mode=0o755):
        for name, text in scripts.items():
            write_files(tmp, {f"{SITE_FACTS}/{name}": f"#!/bin/sh\n{text}\n"})
            (tmp / SITE_FACTS / name).chmod(mode)
        command = ["unshare", "-m", "sh", "-c", 'mount -n --bind "$0" /etc && exec "$1" facts --json', tmp / "etc"]
        return subprocess.run([*command, BIN / "reeve"], capture_output=True, text=True, timeout=120)

    found = json.loads(facts({"a": "echo one=a:b", "b": "echo 'two: [2]'", "c.sh": "echo '{\"three\": 3}'"}).stdout)
    same((found["one"], found["two"], found["three"]), ("a:b", [2], 3))
    contains(facts({"d": "echo oops >&2; exit 3"}).stderr, "facts.d/d", "status 3", "oops")
    contains(facts({"d": "echo a=1; echo nonsense"}).stderr, "facts.d/d:2")
    contains(facts({"d": "echo a=1"}, 0o777).stderr, "facts.d/d", "another user")
