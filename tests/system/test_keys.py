"""Tokens, approval, replacement, revocation, rotation, backup and restore."""

import json
import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from cluster import Cluster, eventually
from secrecy import Pkcs7Key
from support import BIN, contains, reeve, run, same, write_files


def keys(cluster, *args):
    return [(key["node"], key["status"]) for key in cluster.json("key", "list", *args)]


def tags(cluster, name):
    return {tag["tag"]: tag["from"] for tag in cluster.json("node", "show", name)["tags"]}


def restart(cluster, *args):
    cluster.master.stop()
    cluster.master.start(*args)


def give(agent, token):
    agent.options[-1] = token
    return agent


def last_words(agent):
    """Wait until a running agent gives up, and return its log."""
    process, agent.process = agent.process, None
    try:
        same(process.wait(60), 2)
    finally:
        process.kill()
    return agent.log()


def fingerprint(agent):
    return eventually(lambda: re.search(r"the key (\w{32}) of \S+ waits for approval", agent.log()), "it waits")[1]


def test_a_dead_token_says_how_it_died(tmp):
    with Cluster(tmp) as cluster:
        spent, expired, by_string = cluster.token(), cluster.token("--ttl", "1ms"), cluster.token()
        by_id = cluster.json("token", "create", "--uses", 3, "--name", "gpu*", "--tags", "a,b")
        cluster.agent("node1", spent).once()
        listed = cluster.json("token", "list")
        same(
            [(token["name"], token["tags"], token["uses"]) for token in listed],
            [(None, [], 1), ("gpu*", ["a", "b"], 3)],
        )
        assert "reeve1:" not in json.dumps(listed)
        cluster.reeve("token", "revoke", by_id["token"])
        cluster.reeve("token", "revoke", by_string)
        contains(cluster.reeve("token", "revoke", "0123456789ab", status=2).stderr, "no such token")
        contains(cluster.reeve("token", "revoke", by_string[:-2], status=2).stderr, "mistyped")
        restart(cluster)
        same(cluster.json("token", "list"), [])
        same(
            [token["status"] for token in cluster.json("token", "list", "--all")],
            ["spent", "expired", *["revoked"] * 2],
        )
        for token, cause in ((spent, "is used up"), (expired, "has expired"), (by_id["join"], "was revoked")):
            agent = cluster.agent("gpu1", token)
            agent.start()
            contains(last_words(agent), f"the token {cause}; get a new one with 'reeve token create'")

        # A refusal that the master did not sign is no reason to give up.
        restart(cluster, "--explain-refusals", "off")
        agent = cluster.agent("gpu1", spent)
        agent.start()
        eventually(lambda: cluster.master.log().count("turned away") >= 4, "it has tried again")
        contains(agent.log(), "does not take this join string")


def test_a_host_waits_for_approval(tmp):
    with Cluster(tmp) as cluster:
        token = cluster.token("--approve", "--uses", 2, "--tags", "held")
        right, wrong = cluster.agent("node1", token), cluster.agent("node1", token)
        right.start(interval="1h")
        wrong.start(interval="1h")
        right_key, wrong_key = fingerprint(right), fingerprint(wrong)
        right.stop()
        restart(cluster, "--explain-refusals", "1h")
        same(keys(cluster), [("node1", "pending")] * 2)
        same(cluster.json("nodes"), [])
        contains(cluster.reeve("key", "accept", "node1", status=2).stderr, "2 hosts wait", right_key, wrong_key)
        contains(cluster.reeve("key", "accept", "node1", "--fingerprint", "00", status=2).stderr, "does not match")
        cluster.reeve("key", "reject", "node1", "--fingerprint", wrong_key)
        contains(last_words(wrong), "was rejected")
        same(wrong.read("/etc/motd"), None)

        # Its token no longer gets it through the door.
        restart(cluster, "--explain-refusals", "off")
        contains(right.once(status=2).stderr, "waits for approval", right_key)
        right.start(interval="1h")
        contains(cluster.reeve("key", "accept", "node1").stdout, right_key)
        eventually(lambda: right.read("/etc/motd"), "it has run")
        same(tags(cluster, "node1")["held"], ["token"])
        same(sorted(keys(cluster, "--all")), [("node1", "accepted"), ("node1", "rejected")])
        contains(cluster.reeve("key", "accept", "node1", status=2).stderr, "no host waits")


def test_a_rebuilt_host_replaces_the_old_one(tmp):
    with Cluster(tmp) as cluster:
        old = cluster.agent("node1", cluster.token("--tags", "first", "--replace", "--uses", 5))
        old.once()
        cluster.reeve("node", "tag", "node1", "kept")
        old.start()
        cluster.await_online("node1")
        new = cluster.agent("node1")
        contains(new.once(status=2).stderr, "another host is enrolled under that name", "--replace")

        old.process.send_signal(signal.SIGSTOP)
        command = [BIN / "reeve", "run", "node1", "--json", "--state-dir", cluster.master.state]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
            eventually(lambda: cluster.sql("SELECT 1 FROM jobs WHERE pending"), "the job is queued")
            give(new, cluster.token("--replace", "--name", "node1")).once()
            same(json.load(job.stdout)["nodes"][0]["status"], "cancelled")
        old.process.send_signal(signal.SIGCONT)
        # Its token could replace too, but must not take the name back by itself.
        contains(last_words(old), "was replaced")
        restart(cluster)
        same(cluster.sql("SELECT count(*), count(job) FROM runs WHERE node = 'node1'"), [(2, 0)])
        same(list(tags(cluster, "node1")), ["compute", "first", "kept"])
        cluster.agent("node1", cluster.token("--replace", "--tags", "second")).once()
        same(list(tags(cluster, "node1")), ["compute", "second", "kept"])
        contains(new.once(status=2).stderr, "was replaced")


def test_revocation_bites_at_once_and_holds_the_name(tmp):
    with Cluster(tmp) as cluster:
        first, second = cluster.start_agents("node1", "node2")
        cluster.reeve("run", "*")
        for agent in (first, second):
            cluster.reeve("key", "revoke", agent.name)
            contains(last_words(agent), "was revoked", "--replace")
        contains(cluster.reeve("ping", "node1", status=2).stderr, "no enrolled node")
        contains(cluster.reeve("key", "revoke", "node3", status=2).stderr, "no node or relay is enrolled")
        restart(cluster)
        first.write("/etc/motd", "drift\n")
        contains(first.once(status=2).stderr, "was revoked")
        same(first.read("/etc/motd"), "drift\n")
        same(keys(cluster), [("node1", "revoked"), ("node2", "revoked")])
        contains(cluster.reeve("node", "show", "node1").stdout, "revoked")
        same(cluster.sql("SELECT (SELECT count(*) FROM runs), count(*) FROM facts"), [(2, 0)])

        contains(cluster.agent("node1.x").once(status=2).stderr, "same first label")
        contains(give(first, cluster.token()).once(status=2).stderr, "last key of that name was revoked")
        give(first, cluster.token("--replace", "--name", "node1")).once()
        cluster.reeve("node", "remove", "node2")
        give(second, cluster.token()).once()
        same(keys(cluster), [("node1", "accepted"), ("node2", "accepted")])

        contains(cluster.reeve("node", "remove", "*", status=2).stderr, "2 nodes", "--yes")
        cluster.reeve("node", "remove", "*", "--yes")
        contains(second.once(status=2).stderr, "was removed")
        same(cluster.json("nodes"), [])


def test_keys_come_and_go_on_a_full_disk(tmp):
    with Cluster(tmp) as cluster:
        (stolen,) = cluster.start_agents("node1")
        newcomer = cluster.agent("node2")
        cluster.reeve("pause", "node1", "--reason", "stolen")
        limits = resource.prlimit(cluster.master.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(cluster.master.process.pid, resource.RLIMIT_FSIZE, (16384, limits[1]))
        said = cluster.reeve("key", "revoke", "node1", status=2).stderr
        contains(said, "it holds now", "not in the audit trail")
        contains(last_words(stolen), "was revoked")
        contains(cluster.reeve("key", "rotate").stderr, "not in the audit trail")
        contains(cluster.master.log(), "not in the audit trail: key revoke node1 by ")
        newcomer.start()
        eventually(lambda: '"node2"' in (cluster.master.state / "journal").read_text(), "it has tried to join")
        same(keys(cluster), [("node1", "revoked")])

        resource.prlimit(cluster.master.process.pid, resource.RLIMIT_FSIZE, limits)
        cluster.await_online("node2")
        eventually(lambda: cluster.sql("SELECT node FROM nodes") == [("node2",)], "the revocation is stored")
        cluster.agent("node1", cluster.token("--replace", "--name", "node1")).once()
        restart(cluster)
        same((keys(cluster), cluster.json("pause")), ([("node1", "accepted"), ("node2", "accepted")], []))


def test_a_copied_key_raises_a_warning_and_scrub_prevents_it(tmp):
    with Cluster(tmp) as cluster:
        original = cluster.agent("node1")
        original.once()
        for _ in range(2):
            original.start()
            cluster.reeve("ping", "node1", "--timeout", "1m")
            cluster.reeve("key", "rotate")
            cluster.await_online("node1")
            original.kill()
        same(cluster.json("key", "list")[0]["warning"], None)

        copy = cluster.agent("node1", original.options[-1])
        shutil.copytree(original.state, copy.state)
        original.start()
        copy.start()
        eventually(lambda: "node1: two hosts used this key" in cluster.master.log(), "the master has noticed")
        contains(run("reeve-agent", "--state-dir", copy.state, "--scrub", status=2).stderr, "another process")
        copy.stop()
        restart(cluster)
        contains(cluster.reeve("key", "list").stdout, "two hosts")
        contains(cluster.reeve("node", "show", "node1").stdout, "two hosts")

        run("reeve-agent", "--state-dir", copy.state, "--scrub")
        assert not {"keys", "enrolment", "catalog", "objects", "spool"} & set(os.listdir(copy.state))
        copy.options[1] = "node2"
        give(copy, cluster.token()).once()
        other = write_files(tmp / "other", {"keys/mine": "kept"})
        run("reeve-agent", "--state-dir", other, "--scrub")
        contains(run("reeve-agent", "--state-dir", cluster.master.state, "--scrub", status=2).stderr, "not scrubbing")
        same(os.listdir(other), ["keys"])


def test_tags_come_and_go_and_show_tells_from_where(tmp):
    with Cluster(tmp, {"data/tags/blue.yaml": "motd::text: blue\n"}) as cluster:
        agent = cluster.agent("node1", cluster.token("--tags", "red"))
        agent.once()
        same(
            cluster.json("node", "tag", "node*", "blue,red", "compute"),
            [{"node": "node1", "added": ["blue", "compute"]}],
        )
        contains(cluster.reeve("node", "tag", "node1", "../x", status=2).stderr, "not a tag")
        agent.once()
        same(agent.read("/etc/motd"), "blue node1\n")
        restart(cluster)
        same(
            tags(cluster, "node1"),
            {"compute": ["inventory.yaml:2", "operator"], "red": ["token"], "blue": ["operator"]},
        )
        node = cluster.json("node", "show", "node1")
        same((node["classes"], node["last_run"]["status"]), (["motd", "scratch"], "changed"))
        same(node["revision"], node["last_run"]["revision"])
        contains(cluster.reeve("node", "show", "node1").stdout, node["fingerprint"], "red (token)", "kernelrelease: ")

        contains(cluster.reeve("node", "untag", "node1", "compute", status=2).stderr, "from inventory.yaml:2")
        cluster.reeve("node", "untag", "node1", "red", "blue")
        agent.once()
        same(agent.read("/etc/motd"), "hello node1\n")
        same(cluster.sql("SELECT tags FROM nodes"), [('["compute"]',)])


def test_an_ephemeral_node_goes_when_it_has_been_away(tmp):
    with Cluster(tmp) as cluster:
        token = cluster.token("--ephemeral", "2s", "--uses", 9)
        present, absent = cluster.agent("node1", token), cluster.agent("node2", token)
        present.start()
        cluster.await_online("node1")
        cluster.agent("node3").once()
        absent.once()
        eventually(lambda: ("node2", "expired") in keys(cluster, "--all"), "node2 has expired")
        same(keys(cluster), [("node1", "accepted"), ("node3", "accepted")])
        contains(absent.once().stderr, "joins again")


def test_nodes_follow_a_rotation(tmp):
    with Cluster(tmp) as cluster:
        running, sleeper = cluster.agent("node1"), cluster.agent("node2")
        running.once()
        sleeper.once()
        running.start()
        token = cluster.token()
        old_keys = shutil.copytree(cluster.master.state / "keys", tmp / "old-keys")
        same([cluster.json("key", "rotate")["old_signers"] for _ in range(5)], [1, 2, 3, 3, 3])
        for name in ("sign.key", "box.key"):
            assert (cluster.master.state / "keys" / name).read_text() != (old_keys / name).read_text()
        sleeper.once()
        cluster.agent("node3", token).once()
        eventually(lambda: "renewed the cached catalog" in running.log(), "its cache is renewed")

        root_key = Path(shutil.move(cluster.master.state / "keys/root.key", tmp))
        contains(cluster.reeve("key", "rotate", status=2).stderr, "--root-key")
        contains(
            cluster.reeve("key", "rotate", "--root-key", old_keys / "box.key", status=2).stderr, "not this master's"
        )
        catalog = (running.state / "catalog").read_bytes()
        same(cluster.json("key", "rotate", "--root-key", root_key, "--drop-old")["old_signers"], 0)
        eventually(lambda: (running.state / "catalog").read_bytes() != catalog, "its cache is renewed again")
        running.stop()
        cluster.master.stop()
        contains(running.once().stderr, "from the cached catalog")

        # A crash after the new list was written, and one before.
        shutil.move(cluster.master.state / "keys/sign.key", cluster.master.state / "keys/sign.key.next")
        shutil.copy(old_keys / "sign.key", cluster.master.state / "keys")
        shutil.copy(old_keys / "box.key", cluster.master.state / "keys/box.key.next")
        cluster.master.start()
        assert "cached" not in sleeper.once().stderr
        same(
            sorted(os.listdir(cluster.master.state / "keys")),
            ["box.key", "curve.key", "list", "object.key", "sign.key"],
        )

        cluster.master.stop()
        shutil.copytree(old_keys, cluster.master.state / "keys", dirs_exist_ok=True)
        cluster.master.start()
        contains(sleeper.once().stderr, "key list 1 is older than", "from the cached catalog")


def test_a_wrong_master_is_named_as_such(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        cluster.master.stop()
        shutil.rmtree(cluster.master.state)
        cluster.master.start()
        contains(agent.once(status=2).stderr, "does not have the key that this host expects", "Check the address")


def lose_master(cluster):
    cluster.master.stop()
    shutil.rmtree(cluster.master.state)


def test_a_backup_and_the_journal_make_a_new_master(tmp):
    secret_key, journal, backup = tmp / "secret.key", tmp / "journal", tmp / "backup"
    write_files(tmp / "site", {"classes/files/tool": "#!/bin/sh\n", "classes/files/big": os.urandom(3 << 20)})
    (tmp / "site/classes/files/tool").chmod(0o755)
    (tmp / "site/classes/files/link").symlink_to("tool")
    (tmp / "site/classes/empty").mkdir()
    reeve("secret", "keygen", secret_key)
    sealed = reeve("secret", "seal", "--to", f"{secret_key}.pub", input="sealed").stdout.strip()
    given, named = Pkcs7Key(tmp / "given.pem"), Pkcs7Key(tmp / "named.pem")
    level = "name: all, lookup_key: eyaml_lookup_key, glob: '*.yaml', options: {pkcs7_private_key: ../named.pem}"
    files = {
        "hiera.yaml": f"version: 5\nhierarchy:\n  - {{{level}}}\n",
        "data/a.yaml": f"motd::text: {sealed} {given('given')} {named('named')}\n",
    }
    with Cluster(tmp, files, ["--secret-key", secret_key, *given.options, "--journal", journal]) as cluster:
        kept, revoked, replaced = (cluster.agent(f"node{i}") for i in (1, 2, 3))
        for agent in (kept, revoked, replaced):
            agent.once()
        unused = cluster.token()
        revision = cluster.json("backup", backup)["revision"]
        same(backup.stat().st_mode & 0o777, 0o600)
        assert not (cluster.master.state / "backup.tmp").exists()

        cluster.reeve("key", "revoke", "node2")
        with open(journal, "a") as file:
            file.write('{"time": "2026')
        rebuilt = cluster.agent("node3", cluster.token("--replace", "--name", "node3"))
        late = cluster.agent("node4", cluster.token("--tags", "late"))
        restart(cluster, *cluster.master_args)
        cluster.reeve("key", "rotate")
        cluster.deploy({"data/a.yaml": "motd::text: after\n"})
        for agent in (kept, rebuilt, late):
            agent.once()
        lose_master(cluster)
        shutil.rmtree(cluster.site)
        for key in (secret_key, given.private, named.private):
            key.unlink()

        outcome = cluster.json("restore", backup, "--journal", journal, "--site", cluster.site)
        same(outcome["nodes"], ["node1", "node3", "node4"])
        same(sorted(outcome["dismissed_since"]), ["node2", "node3"])
        words = shlex.split(outcome["start"])
        cluster.master.start(*words[words.index("--secret-key") :])
        contains(cluster.master.log().splitlines()[-1], f"serving revision {revision}")
        for agent in (kept, rebuilt, late):
            assert "cached" not in agent.once().stderr
        same(kept.read("/etc/motd"), "sealed given named node1\n")
        same(tags(cluster, "node4")["late"], ["token"])
        contains(revoked.once(status=2).stderr, "was revoked")
        contains(replaced.once(status=2).stderr, "was replaced")
        contains(cluster.agent("node5", unused).once(status=2).stderr, "voided when the master was restored")
        same(cluster.sql("SELECT count(*) FROM runs WHERE node = 'node2'"), [(1,)])


def test_a_restore_with_neither_journal_nor_root_key_says_what_is_left_to_do(tmp):
    backup = tmp / "backup"
    with Cluster(tmp) as cluster:
        root_key = shutil.move(cluster.master.state / "keys/root.key", tmp)
        early = cluster.agent("node1")
        early.once()
        early.start()
        cluster.await_online("node1")
        early.process.send_signal(signal.SIGSTOP)
        job = cluster.json("run", "node1", "--async")["job"]
        cluster.reeve("backup", backup)
        early.kill()
        cluster.reeve("key", "rotate", "--root-key", root_key)
        late = cluster.agent("node2")
        for agent in (early, late):
            agent.once()
        lose_master(cluster)
        done = cluster.reeve("restore", backup)
        contains(done.stdout, f"reeve-master --state-dir {cluster.master.state}", f":{cluster.master.port}")
        contains(done.stderr, "have come back", "--root-key")
        cluster.master.start()
        same(cluster.statuses("job", "show", job, status=3), {"node1": "cancelled"})
        contains(early.once().stderr, "is older than", "reeve key rotate")
        cluster.reeve("key", "rotate", "--root-key", root_key)
        assert "cached" not in early.once().stderr
        contains(late.once().stderr, "restored from an older backup", "from the cached catalog")
        assert "cached" not in give(late, cluster.token()).once().stderr


def test_a_bad_backup_or_journal_leaves_nothing(tmp):
    backup, state, site = tmp / "backup", tmp / "new", tmp / "new-site"
    with Cluster(tmp) as cluster:
        cluster.agent("node1").once()
        cluster.reeve("backup", backup)
        contains(cluster.reeve("restore", backup, status=2).stderr, "is not empty")
        contains(cluster.reeve("backup", tmp / "absent/backup", status=2).stderr, "No such file")
    sound = backup.read_bytes()
    contains(cluster.reeve("backup", backup, status=2).stderr, "no master is running")
    same((backup.read_bytes(), list(tmp.glob("backup.*"))), (sound, []))

    def refused(*args):
        done = reeve("restore", backup, "--state-dir", state, "--site", site, *args, status=2)
        assert not state.exists() and not site.exists()
        return done.stderr

    line = (cluster.master.state / "journal").read_text()
    foreign = re.sub(r'"master": ?"\w+"', '"master": "0"', line)
    for text, cause in ((line + "junk\n", "journal:2: "), (foreign, "another master")):
        contains(refused("--journal", write_files(tmp, {"journal": text}) / "journal"), cause)
    flipped = [sound[:i] + bytes([sound[i] ^ 1]) + sound[i + 1 :] for i in (15, 20, len(sound) // 2, len(sound) - 1)]
    for damaged in (*flipped, sound[:100], sound[:-1], sound + b"\n"):
        backup.write_bytes(damaged)
        contains(refused(), "damaged or cut short")
    for other in (b"", b"x" * 100):
        backup.write_bytes(other)
        contains(refused(), "not a backup")
