"""The web server: its guards, /api/v1 and /metrics. test_web_page.py has the page."""

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import unittest
from urllib.parse import quote, urlsplit

from cluster import SLOW, Cluster, eventually
from support import ROOT, contains, run, same, write_files

WEB = ["--web", "0"]
ROUTES = ["status", "fleet", "nodes", "nodes/node1", "runs", "activity", "deploys", "revisions", "relays"]
BROKEN = {
    "data/common.yaml": "site::all: [motd]\nsite::tags: {compute: [gate]}\nmotd::text: hello\n",
    "classes/gate.sls": "gate: {file.exists: [name: '/gate/{{ trusted.certname }}']}\n",
}


class Web:
    def __init__(self, cluster):
        self.link = cluster.json("web")
        url = urlsplit(re.findall(r"page is at (http://[^/]+)/", cluster.master.log())[-1])
        self.host, self.port = url.hostname, url.port

    def request(self, path, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection(self.host, self.port, timeout=60)) as connection:
            headers = {"Authorization": f"Bearer {self.link['token']}", **headers}
            connection.request(method, path, headers={name: text for name, text in headers.items() if text})
            response = connection.getresponse()
            return response.status, response.headers, response.read().decode()

    def api(self, route, status=200):
        got, headers, text = self.request(f"/api/v1/{route}")
        same((got, headers["Content-Type"]), (status, "application/json"))
        return json.loads(text)

    def health(self):
        return {node["node"]: node["health"] for node in self.api("fleet")["nodes"]}

    def metrics(self):
        lines = self.request("/metrics")[2].splitlines()
        return {name: int(value) for name, value in (line.split() for line in lines if not line.startswith("#"))}


def promtool(*args, **options):
    if not shutil.which("promtool"):
        raise unittest.SkipTest("needs promtool")
    done = subprocess.run(["promtool", *args], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def listening(pid):
    """The addresses on which the process listens, as /proc spells them."""
    mine = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True).stdout
    if not mine.count("socket:"):
        raise unittest.SkipTest("needs root")
    with open("/proc/net/tcp") as table:
        rows = [line.split() for line in table]
    return sorted(row[1].split(":")[0] for row in rows if row[3] == "0A" and f"[{row[9]}]" in mine)


def test_it_is_off_until_configured_and_then_on_loopback(tmp):
    with Cluster(tmp) as cluster:
        contains(cluster.reeve("web", status=2).stderr, "is off", "--web")
        before = listening(cluster.master.process.pid)
        cluster.master.stop()
        cluster.master.start(*WEB)
        same((before, listening(cluster.master.process.pid)), (["0100007F"], ["0100007F"] * 2))
        assert "plain HTTP" not in cluster.master.log()


def test_the_configuration_in_the_manual_works(tmp):
    (example,) = re.findall(r"# /etc/reeve/master.yaml\n(.*?)```", (ROOT / "docs/web.md").read_text(), re.S)
    write_files(tmp, {"master.yaml": example.replace("7461", "0")})
    with Cluster(tmp, master_args=["--config", tmp / "master.yaml"]) as cluster:
        same(Web(cluster).api("status")["nodes"], 0)


def test_it_serves_on_ipv6(tmp):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        raise unittest.SkipTest("needs IPv6") from None
    with Cluster(tmp, master_args=["--web", "[::1]:0"]) as cluster:
        web = Web(cluster)
        same((web.link["url"], web.api("status")["nodes"]), (f"http://[::1]:{web.port}/", 0))
        assert "plain HTTP" not in cluster.master.log()


def test_a_reload_does_not_wait_for_clients(tmp):
    with Cluster(tmp, master_args=WEB) as cluster, contextlib.ExitStack() as stack:
        cluster.agent("node1").once()
        web = Web(cluster)
        cluster.master.stop()
        cluster.master.start("--web", web.port, env={**os.environ, "NOTIFY_SOCKET": str(tmp / "notify")})
        headers = f"Host: localhost\r\nAuthorization: Bearer {web.link['token']}\r\n\r\n"
        clients = [stack.enter_context(socket.create_connection((web.host, web.port))) for _ in ROUTES]
        for client, route in zip(clients, ROUTES, strict=True):
            client.sendall(f"GET /api/v1/{route} HTTP/1.1\r\n{headers}".encode() * 50)
        contains(clients[0].recv(100).decode(), " 200 ")
        cluster.master.process.send_signal(signal.SIGHUP)
        eventually(lambda: cluster.master.log().count("serving revision") == 3, "it serves again")
        same(web.health(), {"node1": "offline"})


def test_bad_options_are_named(tmp):
    with Cluster(tmp, master_args=WEB) as cluster:
        start = ["--site", cluster.site, "--state-dir", tmp / "other", "--listen", "127.0.0.1:0"]
        for options, message in [
            (["--web", "page"], "--web: 'page' is not HOST:PORT"),
            (["--web", "70000"], "is not HOST:PORT"),
            (["--web", Web(cluster).port], "Address already in use"),
            (["--web-url", "https://a.example/"], "--web-url goes with --web"),
            ([*WEB, "--web-url", "a.example"], "--web-url: 'a.example' is not an address"),
        ]:
            contains(run("reeve-master", *start, *options, status=2).stderr, message)
        (tmp / "other/web-token").write_text("")
        contains(run("reeve-master", *start, *WEB, status=2).stderr, "web-token", "damaged")


def test_a_settings_file_is_checked_before_a_reload(tmp):
    config = tmp / "master.yaml"
    for line, status in ("web: 7480", 0), ("web: page", 2), ("web: true", 2), ("web-url: 7", 2), ("listen: 7460", 2):
        config.write_text(f"{line}\n")
        done = run("reeve-master", "--config", config, "--check-config", status=status)
        contains(done.stderr, *(["master.yaml:1", "is not"] if status else []))
    config.write_text("web: 0\n")
    with Cluster(tmp, master_args=["--config", config]) as cluster:
        contains(cluster.reeve("web").stdout, "http://127.0.0.1:")


def test_all_data_needs_the_token(tmp):
    with Cluster(tmp, master_args=WEB) as cluster:
        cluster.agent("node1").once()
        web = Web(cluster)
        token = web.link["token"]
        same(cluster.reeve("web").stdout, f"http://127.0.0.1:{web.port}/#token={token}\n")
        for path in "/metrics", *(f"/api/v1/{route}" for route in ROUTES):
            same(web.request(path)[0], 200)
            for wrong in None, "Bearer ", f"Bearer {token[:-1]}", f"Bearer {token}x", token:
                status, headers, text = web.request(f"{path}?token={token}", Authorization=wrong)
                same((status, headers["WWW-Authenticate"], "node1" in text), (401, "Bearer", False))
        assert token not in cluster.master.log()
        same((cluster.master.state / "web-token").stat().st_mode & 0o777, 0o600)


def test_the_token_lasts_until_it_is_rotated(tmp):
    with Cluster(tmp, master_args=WEB) as cluster:
        web = Web(cluster)
        rotated = cluster.json("web", "rotate")
        web.api("status", 401)
        Web(cluster).api("status")
        cluster.master.stop()
        cluster.master.start(*WEB)
        same(cluster.json("web")["token"], rotated["token"])
        entries = cluster.reeve("audit", "--json").stdout
        assert "web rotate" in entries and rotated["token"] not in entries


def test_the_host_header_is_checked(tmp):
    with Cluster(tmp, master_args=WEB) as cluster:
        web = Web(cluster)
        cluster.master.stop()
        cluster.master.start("--web", web.port, "--web-url", "https://fleet.example.org/reeve")
        same(urlsplit(cluster.json("web")["link"])[:3], ("https", "fleet.example.org", "/reeve/"))
        ours = ["localhost", "LOCALHOST:8080", "127.0.0.1:1", "[::1]:7461", "[::1]", "fleet.example.org"]
        others = ["other.example", "localhost.other.example", "127.0.0.1.other.example:80", "fleet.example.org@a", ":"]
        for path in "/", "/metrics", "/api/v1/nodes":
            got = {host: web.request(path, Host=host)[0] for host in ours + others}
            same(got, {**dict.fromkeys(ours, 200), **dict.fromkeys(others, 421)})
        with socket.create_connection(("127.0.0.1", web.port)) as raw:
            raw.sendall(b"GET / HTTP/1.0\r\n\r\n")
            contains(raw.makefile().readline(), " 421 ")


def test_it_only_reads_and_every_answer_has_the_policy(tmp):
    with Cluster(tmp, master_args=WEB) as cluster:
        web = Web(cluster)
        cases = {("HEAD", "/"): 200, ("GET", "/api/v1/nodes"): 200, ("GET", "/../state/web-token"): 404}
        cases |= {(method, "/api/v1/nodes"): 405 for method in ["POST", "PUT", "DELETE", "OPTIONS"]}
        for (method, path), status in cases.items():
            got, headers, _ = web.request(path, method)
            same((got, headers["X-Content-Type-Options"]), (status, "nosniff"))
            contains(headers["Content-Security-Policy"], "default-src 'none'", "frame-ancestors 'none'")
            assert not re.search(r"unsafe|\*|:", headers["Content-Security-Policy"])
        for asset in (ROOT / "master/web/assets").iterdir():
            same(web.request(f"/{asset.name}".replace("index.html", ""), Authorization=None)[2], asset.read_text())


def test_bad_requests_are_named(tmp):
    with Cluster(tmp, master_args=WEB) as cluster:
        cluster.agent("node1").once()
        web = Web(cluster)
        for route, status, message in [
            ("nothing", 404, "nothing at /api/v1/nothing"),
            ("nodes/node2", 404, "no enrolled node matches"),
            ("nodes/node*", 404, "no node is enrolled as 'node*'"),
            ("nodes/", 404, "nothing at"),
            ("nodes?target=T@none", 400, "no enrolled node matches 'T@none'"),
            (f"fleet?target={quote('(node1')}", 400, "'(' is not closed"),
            ("nodes?traget=x", 400, "takes no parameter 'traget'"),
            ("relays?target=x", 400, "takes no parameter 'target'"),
            ("nodes?target=node2&target=node1", 400, "target is given more than once"),
            ("nodes?target=%00node2", 400, "bad target"),
            ("nodes?target=node1%00", 400, "bad target"),
            ("nodes?target=%ff", 400, "bad target"),
            ("nodes/node1%00", 404, "bad target"),
            ("status%00", 404, "nothing at /api/v1/status%00"),
            ("runs?since=soon", 400, "since: "),
            ("runs?limit=0", 400, "limit is a number from 1 to 1000"),
            ("runs?failed=maybe", 400, "failed is true or false"),
            ("activity?since=900d", 400, "at most 504d"),
        ]:
            contains(web.api(route, status)["error"], message)


def test_the_api_says_what_the_commands_say(tmp):
    with Cluster(tmp, master_args=WEB) as cluster:
        cluster.start_relay("east", "node*")
        (agent,) = cluster.start_agents("node1", via="east")
        cluster.agent("login1").once()
        cluster.reeve("run", "node1")
        agent.write("/etc/motd", "drift\n")
        cluster.reeve("run", "node1", "--test")
        cluster.reeve("run", "node1")
        cluster.reeve("run", "node1")
        web = Web(cluster)
        same(web.api("nodes?target=R@east")["nodes"], [{**cluster.json("nodes", "node1")[0], "health": "ok"}])
        runs = cluster.json("results", "node1")
        same(web.api("runs?target=node1")["runs"], runs)
        same(web.api("runs?target=node1&limit=2")["runs"], runs[-2:])
        same(web.api("runs?target=node1&last")["runs"], runs[-1:])
        same(web.api("runs?changed=true")["runs"], cluster.json("results", "--changed"))
        same((web.api("runs?failed")["runs"], web.api("runs?since=1ms")["runs"]), ([], []))
        same(web.api("revisions")["revisions"], cluster.json("revision", "list"))
        same([relay["relay"] for relay in web.api("relays")["relays"]], ["east"])
        node = web.api("nodes/node1")
        same((node["classes"], node["relays"], node["facts"]["kernel"]), (["motd", "scratch"], ["east"], "Linux"))
        contains(web.api("nodes?target=node1,node9")["notices"][0], "not enrolled", "node9")

        for since, step, count in ("1h", 60_000, 61), ("24h", 1_800_000, 49):
            activity = web.api(f"activity?target=node1&since={since}")
            totals = [sum(bucket[kind] for bucket in activity["buckets"]) for kind in ("changed", "failed")]
            same((activity["step_ms"], len(activity["buckets"]), totals), (step, count, [2, 0]))


def test_silence_is_not_health(tmp):
    with Cluster(tmp, BROKEN, WEB) as cluster:
        agents = cluster.start_agents("node1", "calm", "busy", "gone", "held", "fresh")
        cluster.reeve("run", "not fresh", status=1)
        cluster.reeve("run", "calm,gone,held")
        cluster.reeve("pause", "held", "--reason", "repair")
        agents[3].stop()
        silent = cluster.agent("silent")
        run("reeve-agent", "--state-dir", silent.state, *silent.options, "--once", "--interval", "1s")
        want = {"node1": "failing", "calm": "ok", "busy": "changed", "gone": "offline", "held": "paused"}
        want |= {"fresh": "new", "silent": "stale"}
        web = Web(cluster)
        eventually(lambda: web.health() == want, "each has its health")
        same(web.api("fleet")["counts"], dict.fromkeys(want.values(), 1))
        metrics = web.metrics()
        same([metrics[f'reeve_nodes{{health="{health}"}}'] for health in want.values()], [1] * 7)
        own = [name for name in metrics if name.startswith("reeve_node_")]
        same(own, ['reeve_node_stale{node="silent"}', 'reeve_node_failing_since_timestamp_seconds{node="node1"}'])
        same([(metrics[own[1]],)], cluster.sql("SELECT CAST(strftime('%s', since) AS INTEGER) FROM failing"))
        same([metrics[f"reeve_{name}"] for name in ("nodes_online", "nodes_stale", "reports_total")], [5, 1, 9])


def test_failures_are_grouped_by_cause(tmp):
    with Cluster(tmp, {**BROKEN, "data/nodes/login1.yaml": "motd::text: 7\n"}, WEB) as cluster:
        agents = cluster.start_agents("node1", "node2", "node3", "node4", "login1")
        write_files(agents[2].root, {"gate/node3": ""})
        cluster.reeve("run", "*", status=1)
        web = Web(cluster)
        gate, compile_error = web.api("fleet")["failures"]
        same([gate[key] for key in ("function", "id", "nodes", "count")], ["file.exists", "gate", "node[1-2,4]", 3])
        contains(gate["comment"], f"/gate/{gate['example']}")
        same((compile_error["function"], compile_error["nodes"]), (None, "login1"))
        contains(compile_error["comment"], "motd::text")
        same(sum(bucket["failed"] for bucket in web.api("activity")["buckets"]), 4)


def test_a_failing_node_has_a_cause_though_no_state_is_named(tmp):
    with Cluster(tmp, BROKEN, WEB) as cluster:
        cluster.agent("node1").once(status=1)
        cluster.master.stop()
        with contextlib.closing(sqlite3.connect(cluster.master.state / "reeve.db")) as database:
            database.executescript("DELETE FROM streak; DELETE FROM result")
        cluster.master.start(*WEB)
        (cause,) = Web(cluster).api("fleet")["failures"]
        same([cause[key] for key in ("function", "comment", "nodes")], [None, None, "node1"])


def test_a_deploy_and_a_refused_revision_show(tmp):
    with Cluster(tmp, master_args=WEB) as cluster:
        agents = cluster.start_agents("node1", "node2")
        web = Web(cluster)
        same((web.api("status")["refusal"], web.metrics()["reeve_revision_refused"]), (None, 0))
        cluster.edit({"data/common.yaml": "site::all: [\n"})
        contains(eventually(lambda: web.api("status")["refusal"], "it is refused"), "data/common.yaml")
        same(web.metrics()["reeve_revision_refused"], 1)

        cluster.master.stop()
        cluster.edit(SLOW)
        cluster.master.start(*WEB, "--no-auto-deploy")
        cluster.await_online("node1", "node2")
        web = Web(cluster)
        (agents[0].root / "gate").mkdir()
        cluster.reeve("deploy", "--waves", "1", "--async")
        eventually(lambda: web.api("deploys?limit=1")["deploys"][0]["wave"] == 2, "the second wave has begun")
        (deploy,) = web.api("deploys?limit=1")["deploys"]
        same([deploy[key] for key in ("status", "nodes", "succeeded")], ["running", 2, 1])
        same(web.metrics()['reeve_deploy_status{status="running"}'], 1)
        (agents[1].root / "gate").mkdir()
        cluster.reeve("deploy", "follow")


def test_secrets_do_not_reach_it(tmp):
    site = {
        "data/common.yaml": "site::all: [vault]\nvault::word: hunter2\n",
        "classes/vault.sls": (
            "{% param word: Sensitive[String] %}\n"
            "/etc/vault: {file.managed: [contents: '{{ word }}']}\n"
            "missing: {file.exists: [name: '/{{ word }}']}\n"
        ),
    }
    with Cluster(tmp, site, WEB) as cluster:
        (agent,) = cluster.start_agents("node1")
        agent.write("/etc/vault", "the old hunter2\n")
        cluster.reeve("run", "node1", status=1)
        cluster.reeve("exec", "node1", "--", "echo", "hunter2")
        web = Web(cluster)
        texts = "".join(web.request(path)[2] for path in ["/metrics", *(f"/api/v1/{route}" for route in ROUTES)])
        assert agent.read("/etc/vault") == "hunter2\n" and "/etc/vault" in texts and "hunter2" not in texts


def test_slow_clients_hold_nobody_up(tmp):
    site = {
        "data/common.yaml": "site::all: [wordy]\n",
        "classes/wordy.sls": (
            "{% for i in range(200) %}\n/etc/f{{ i }}: {file.managed: [contents: {{ ('x' * 70 ~ '\\n') | json }}]}\n"
            "{% endfor %}\n"
        ),
    }
    with Cluster(tmp, site, WEB) as cluster, contextlib.ExitStack() as stack:
        cluster.start_agents("node1")
        cluster.reeve("run", "node1")
        web = Web(cluster)
        request = f"GET /api/v1/runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {web.link['token']}\r\n\r\n"
        assert len(web.request("/api/v1/runs")[2]) > 20_000
        for sent in ["", request[:30], request * 1000] * 6:
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 256)  # which keeps the kernel's buffers small
            client.connect(("127.0.0.1", web.port))
            client.send(sent.encode(), socket.MSG_DONTWAIT)
        same(cluster.statuses("run", "node1"), {"node1": "ok"})
        same(web.health(), {"node1": "ok"})
        cluster.master.stop()


def test_promtool_accepts_the_metrics_and_the_alerts(tmp):
    alerts = ROOT / "packaging/prometheus/alerts.yaml"
    promtool("check", "rules", alerts)
    with Cluster(tmp, BROKEN, WEB) as cluster:
        web = Web(cluster)
        promtool("check", "metrics", input=web.request("/metrics")[2])
        calm = web.metrics()
        cluster.start_relay("east", "node*")
        agent = cluster.agent("node1")
        run("reeve-agent", "--state-dir", agent.state, *agent.options, "--once", "--interval", "1s", status=1)
        cluster.edit({"data/common.yaml": "site::all: [\n"})
        wanted = {'reeve_node_stale{node="node1"}', "reeve_revision_refused"}
        eventually(lambda: all(map(web.metrics().get, wanted)), "all is wrong")
        promtool("check", "metrics", input=web.request("/metrics")[2])
        troubled = web.metrics()

    def case(metrics, firing):
        """promtool's clock starts at 0, so the time of the failure does too."""
        series = [{"series": name, "values": f"{0 if 'since' in name else n}+0x200"} for name, n in metrics.items()]
        samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]
        alerts_firing = 'count by (alertname) (ALERTS{alertstate="firing"})'
        query = {"expr": alerts_firing, "eval_time": "2h", "exp_samples": samples}
        return {"interval": "1m", "input_series": series, "promql_expr_test": [query]}

    cases = [
        case(calm, []),
        case(troubled, ["ReeveNodeStale", "ReeveNodeFailing", "ReeveRevisionRefused"]),
        case({**calm, 'reeve_deploy_status{status="halted"}': 1}, ["ReeveDeployHalted"]),
        case({'up{job="reeve"}': 0}, ["ReeveMasterDown"]),
    ]
    assert 'reeve_deploy_status{status="halted"}' in calm
    (tmp / "cases.json").write_text(json.dumps({"rule_files": [str(alerts)], "tests": cases}))
    promtool("test", "rules", tmp / "cases.json")
