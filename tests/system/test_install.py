"""make install, from a copy of the source that is then deleted. tests/hosts has the packages."""

import os
import shutil
import subprocess

from support import BIN, ROOT, contains, same

SOURCE = ("common", "pki", "proto", "states", "agent", "master", "packaging")


def install_from_a_copy(tmp, *variables):
    """The copy gets the programs that are built already, and makes all else itself."""
    copy = tmp / "copy"
    for folder in SOURCE:
        shutil.copytree(ROOT / folder, copy / folder)
    shutil.copy(ROOT / "Makefile", copy)
    shutil.copytree(BIN, copy / "build/bin")
    (copy / "tests").mkdir()
    built = [f"--old-file=build/bin/{program.name}" for program in BIN.iterdir()]
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp)}
    command = ["make", *built, "install", *variables]
    done = subprocess.run(command, cwd=copy, env=environment, umask=0o077, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    shutil.rmtree(copy)


def test_an_installed_reeve_finds_its_library(tmp):
    install_from_a_copy(tmp, "PREFIX=~/odd & 100% place/")
    prefix = tmp / "odd & 100% place"
    (tmp / "reeve").symlink_to(prefix / "bin/reeve")

    def reeve(*args):
        return subprocess.run([tmp / "reeve", *args], cwd=tmp, capture_output=True, text=True)

    (tmp / "root").mkdir()
    same(reeve("init", "site").returncode, 0)
    same(reeve("apply", "--site", "site", "--node", "node1", "--root", "root").returncode, 0)
    contains((tmp / "root/etc/motd").read_text(), "This is node1")
    contains(reeve("doc", "profile::slurm::node").stdout, "Runs slurmd")
    (prefix / "share/reeve/classes/profile/slurm/node.sls").unlink()
    same(reeve("doc", "profile::slurm::node").returncode, 2)

    unit = (prefix / "lib/systemd/system/reeve-agent.service").read_text()
    contains(unit, f'\nExecStart="{tmp}/odd & 100%% place/bin/reeve-agent"\n')
    same([path for path in prefix.rglob("*") if not path.stat().st_mode & 0o004], [])


def test_one_part_goes_below_destdir(tmp):
    install_from_a_copy(tmp, "PREFIX=/opt/reeve", "DESTDIR=../stage", "PARTS=relay")
    prefix = tmp / "stage/opt/reeve"
    files = [path for path in (tmp / "stage").rglob("*") if path.is_file()]
    same([path for path in files if "reeve-relay" not in path.name], [])
    unit = (prefix / "lib/systemd/system/reeve-relay.service").read_text()
    contains(unit, "\nExecStart=/opt/reeve/bin/reeve-relay\n")
    subprocess.run([prefix / "bin/reeve-relay", "--version"], check=True, capture_output=True)
