"""What conformance/enforce-accounts.jsonl cannot show: the text of results, and accounts below a root."""

import os
import unittest

from support import contains, reeve, reeve_json, same, write_files

HASH = "$6$s$aGFzaA"


def site_with(tmp, arguments):
    return write_files(tmp / "site", {"classes/t.sls": f"ada:\n  user.present: [createhome: false, {arguments}]\n"})


def root_with(tmp, files):
    if os.geteuid() != 0:
        raise unittest.SkipTest("needs root")
    return write_files(tmp / "root", {"etc/passwd": "ada:x:4001:4001::/home/ada:/bin/sh\n", **files})


def test_groups_are_listed_in_order(tmp):
    names = ["red", "blue", "mauve", "green", "amber", "teal"]
    root = root_with(tmp, {"etc/group": "".join(f"{name}:x:{5000 + i}:ada\n" for i, name in enumerate(names))})
    result = reeve_json("apply", "t", "--site", site_with(tmp, "groups: []"), "--root", root, "--test")
    same(result["states"][0]["changes"]["groups"]["old"], ",".join(sorted(names)))


def test_fault3_tcb_is_written_and_read_back_below_a_root(tmp):
    files = {"etc/nsswitch.conf": "shadow: tcb files\n", "etc/tcb/ada/shadow": "ada:!:1:2:3:4:::\n", "etc/shadow": ""}
    root, site = root_with(tmp, files), site_with(tmp, f"password: '{HASH}'")
    for status in "changed", "ok":
        same(reeve_json("apply", "t", "--site", site, "--root", root)["states"][0]["status"], status)
    contains((root / "etc/tcb/ada/shadow").read_text(), f"ada:{HASH}:", ":2:3:4:::\n")
    same((root / "etc/shadow").read_text(), "")


def test_fault3_compile_shows_no_hash(tmp):
    command = ["compile", "--node", "n1", "--class", "t", "--site", site_with(tmp, f"password: '{HASH}'")]
    for options in [], ["--json"], ["--low"]:
        assert HASH not in reeve(*command, *options).stdout, options
    contains(reeve(*command, "--reveal").stdout, HASH)
