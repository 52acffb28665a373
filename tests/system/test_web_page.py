"""The fleet page, in real Chromium against a real master."""

import contextlib
import http.client
import http.server
import json
import threading
from urllib.parse import parse_qs, urlsplit

from browser import chromium, in_browser_namespace
from cluster import SLOW, Cluster, eventually
from support import contains, run, same, write_files

WEB = ["--web", "0"]
MARKUP = """<img id=planted src=x onerror="document.title='planted'"><script>document.title='planted'</script>"""
GATED = {
    "data/common.yaml": "site::all: [motd]\nsite::tags: {compute: [gate]}\nmotd::text: hello\n",
    "classes/gate.sls": "/gate: {file.exists: []}\n",
}


class Page:
    def __init__(self, driver):
        self.driver = driver

    def each(self, selector, expression="e.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.driver.execute_script(script, selector)

    def text(self):
        return self.each("body", "e.innerText")[0]

    def shows(self, *parts):
        eventually(lambda: all(part in self.text() for part in parts), f"the page shows {parts}")

    def has_cells(self, *labels):
        eventually(lambda: self.each(".grid a", "e.ariaLabel") == list(labels), f"the grid has {labels}")

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def press(self, *keys):
        """Each is text to type, or the name of a key in capitals."""
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.driver).send_keys(*(getattr(Keys, key, key) for key in keys)).perform()
        return self.each(":focus", "e.ariaLabel ?? e.textContent")

    def address(self):
        return {name: values[0] for name, values in parse_qs(urlsplit(self.driver.current_url).query).items()}

    def complaints(self):
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]


@contextlib.contextmanager
def page_of(cluster, address="link"):
    with chromium(cluster.tmp / "profile") as driver:
        driver.get(cluster.json("web")[address])
        yield Page(driver)


@contextlib.contextmanager
def proxy(port, to):
    """Serves under /reeve. It yields a map from a part of an address to the (status, body) to answer that with."""
    answers = {}

    class Forward(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", to)) as master:
                master.request("GET", self.path.removeprefix("/reeve"), headers=dict(self.headers))
                response = master.getresponse()
                own = [answer for part, answer in list(answers.items()) if part in self.path]
                status, body = own[0] if own else (response.status, response.read())
            self.send_response_only(status if self.path.startswith("/reeve/") else 404)
            self.send_header("Content-Type", response.headers["Content-Type"])
            self.end_headers()
            self.wfile.write(body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", port), Forward) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield answers
        finally:
            server.shutdown()


@in_browser_namespace
def test_the_fleet_at_a_glance(tmp):
    with Cluster(tmp, GATED, [*WEB, "--no-auto-deploy"]) as cluster, page_of(cluster) as page:
        page.shows("No node has joined")
        assert "token" not in page.driver.current_url
        cluster.start_relay("east", "node*")
        agents = cluster.start_agents("node2", "node10", via="east") + cluster.start_agents("login1")
        page.has_cells("node2: new", "node10: new", "login1: new")
        same(page.each(".group h3"), ["compute", "No tag"])

        cluster.reeve("run", "*", status=1)
        page.has_cells("node2: failing", "node10: failing", "login1: changed")
        page.shows("file.exists /gate", "node[2,10]", "Changed: 1 run", "Failed: 2 runs")
        same((len(page.each(".causes > li")), page.driver.title), (1, "2 failing · Fleet · Reeve"))
        page.click("[data-key='Grouping relay']")
        eventually(lambda: page.each(".group h3") == ["east", "Direct"], "they are grouped by relay")
        page.click(".tiles [data-key=failing]")
        page.has_cells("node2: failing", "node10: failing")

        same(page.address(), {"group": "relay", "health": "failing"})
        shared = page.driver.current_url
        page.driver.back()
        page.has_cells("node2: failing", "node10: failing", "login1: changed")
        page.driver.get(shared)
        page.has_cells("node2: failing", "node10: failing")
        same(page.each(".group h3"), ["east"])

        cluster.edit(SLOW)
        (agents[2].root / "gate").mkdir()
        cluster.reeve("deploy", "--canary", "login1", "--async")
        page.shows("running, wave 2", "1 succeeded", "2 to go")
        for agent in agents[:2]:
            (agent.root / "gate").mkdir()
        page.shows("done", "3 succeeded", "No node is failing")
        same(page.complaints(), [])
        origins = "return performance.getEntriesByType('resource').map(entry => new URL(entry.name).origin + '/')"
        same(set(page.driver.execute_script(origins)), {cluster.json("web")["url"]})


@in_browser_namespace
def test_the_keyboard_is_enough(tmp):
    with Cluster(tmp, master_args=WEB) as cluster, page_of(cluster) as page:
        agents = cluster.start_agents(*(f"node{number}" for number in range(1, 8)), "login1")
        page.shows("node7", "login1", "8 yet to run it")
        page.press("/", "(T@compute", "ENTER")
        page.shows("'(' is not closed")
        page.press(")", "ENTER")
        page.has_cells(*(f"node{number}: new" for number in range(1, 8)))
        same(page.address(), {"target": "(T@compute)"})

        eventually(lambda: page.press("TAB") == ["node1: new"], "Tab reaches the grid")
        same(page.press("RIGHT", "RIGHT", "LEFT"), ["node2: new"])
        same(page.each("#tip"), ["node2: new"])
        columns = page.each(".grid a", "e.offsetTop").count(page.each(".grid a", "e.offsetTop")[0])
        same(page.press("DOWN"), [f"node{2 + columns}: new"])
        same(page.press("END"), ["node7: new"])
        cluster.start_agents("node8")
        cluster.reeve("run", "node7")
        agents[6].write("/etc/motd", "by hand\n")
        cluster.reeve("run", "node7")
        eventually(lambda: page.each(":focus", "e.ariaLabel") == ["node7: changed"], "focus outlasts an update")
        same(page.each("#tip"), ["node7: changed"])

        page.press("ENTER")
        page.shows("Standing", "-by hand", "+hello node7", "drift", "scratch", "kernel")
        same((page.address()["node"], page.each(".diff .removed")[0]), ("node7", "-by hand\n"))
        eventually(lambda: page.press("TAB") == ["Filter the facts"], "Tab reaches the filter")
        page.press("networking.hostname")
        same(page.each(".facts dt"), ["networking.hostname"])


@in_browser_namespace
def test_text_from_nodes_stays_text(tmp):
    output = write_files(tmp, {"output": MARKUP}) / "output"
    site = {
        "data/common.yaml": "site::all: [talk]\n",
        "classes/talk.sls": (
            f"{json.dumps(MARKUP)}: {{cmd.run: [name: 'cat {output}; echo; cat {output} >&2; exit 1']}}\n"
            f"{output}.copy: {{file.managed: [source: {output}]}}\n"
        ),
    }
    with Cluster(tmp, site, WEB) as cluster, page_of(cluster) as page:
        write_files(tmp, {"output.copy": "plain\n"})
        talker = ["--state-dir", tmp / "talker", "--name", "node1", "--join", cluster.token(), "--once"]
        run("reeve-agent", *talker, status=1)
        boaster = cluster.agent("node2")
        facts = {"motto": MARKUP, MARKUP: [MARKUP], "__proto__": {"constructor": MARKUP}}
        write_files(boaster.root, {"etc/reeve/facts.d/own.json": json.dumps(facts)})
        boaster.once(status=1)
        cluster.reeve("pause", "node2", "--reason", MARKUP)
        url = cluster.json("web")["url"]
        for query, selectors in [
            ("", [".causes h3"]),
            ("?node=node1", [".causes h3", ".causes dd", ".diff .added"]),
            ("?node=node2", [".facts dt", ".facts dd", ".card > div > dl dd"]),
            (f"?node={MARKUP}", [".alert"]),
        ]:
            page.driver.get(url + query)
            for selector in selectors:
                wanted = "bad target" if selector == ".alert" else MARKUP
                eventually(lambda s=selector, w=wanted: w in "".join(page.each(s)), f"{selector} has the markup")
            assert not page.each("#planted, body script") and "planted" not in page.driver.title
        same([complaint for complaint in page.complaints() if "404" not in complaint], [])


@in_browser_namespace
def test_it_asks_for_a_token_and_admits_when_it_is_old(tmp):
    with Cluster(tmp, master_args=["--web", "7461"]) as cluster, page_of(cluster, "url") as page:
        cluster.start_agents("node1")
        page.shows("This page needs a token")
        page.click("#token")
        page.press(f" {cluster.json('web')['link']} ", "ENTER")
        page.has_cells("node1: new")
        assert "needs a token" not in page.text()

        cluster.master.stop()
        page.shows("The master gives no answer", "may be out of date", "Last updated · 20")
        same(page.driver.title, "(old) Fleet · Reeve")
        cluster.master.start(*cluster.master_args)
        page.shows("Live")
        cluster.edit({"data/common.yaml": "site::all: [\n"})
        page.shows("data/common.yaml")

        cluster.reeve("web", "rotate")
        page.shows("This page needs a token", "does not accept this browser's token")
        assert "node1" not in page.text()
        page.driver.get(cluster.json("web")["link"])
        page.shows("node1")


@in_browser_namespace
def test_behind_a_proxy_that_has_its_own_faults(tmp):
    options = ["--web", "7461", "--web-url", "http://localhost:8080/reeve"]
    with Cluster(tmp, master_args=options) as cluster, proxy(8080, 7461) as answers, page_of(cluster) as page:
        cluster.agent("node1").once()
        page.has_cells("node1: offline")
        page.click(".grid a")
        page.shows("Standing", "+hello node1")
        same((page.driver.current_url, page.complaints()), ("http://localhost:8080/reeve/?node=node1", []))

        answers["changed=true"] = 400, b'{"error": "the answer is larger than 32 MiB"}'
        page.shows("Only the last run is shown", "larger than 32 MiB", "+hello node1", "Live")
        answers["status"] = 502, b"<h1>Bad Gateway</h1>"
        page.shows("(HTTP 502 Bad Gateway)", "Last updated")

        # What cannot be drawn is asked for again, and the runs that are still on the screen never pass for current.
        answers["last=true"] = 200, b'{"runs": [{}]}'
        del answers["status"]
        eventually(lambda: "HTTP 502" not in page.text(), "it has tried to draw that")
        asked = "return performance.getEntriesByType('resource').filter(each => /last=true/.test(each.name)).length"
        before = page.driver.execute_script(asked)
        eventually(lambda: page.driver.execute_script(asked) >= before + 2, "it has tried again")
        contains(page.text(), "Last updated")


@in_browser_namespace
def test_a_halted_deploy_is_not_forgotten_when_it_is_aborted(tmp):
    with Cluster(tmp, master_args=[*WEB, "--no-auto-deploy"]) as cluster, page_of(cluster) as page:
        cluster.start_agents("node1", "node2", "node3")
        cluster.edit(GATED)
        cluster.reeve("deploy", "--canary", "node1", status=1)
        page.shows("halted, wave 1", "1 failed", "2 to go")
        cluster.reeve("deploy", "abort")
        page.shows("aborted", "It stays on 1 node")
        cluster.reeve("deploy", status=1)
        page.shows("done", "3 failed")
        same(page.each(".legend strong .mark", "e.dataset.status"), ["failing"])


@in_browser_namespace
def test_long_text_fits_a_phone(tmp):
    word = "long" * 15
    site = {
        "data/common.yaml": f"site::all: [{word}]\n",
        f"classes/{word}.sls": f"{word}: {{cmd.run: [name: 'seq -s_ 5000; exit 1']}}\n",
    }
    with Cluster(tmp, site, WEB) as cluster, page_of(cluster) as page:
        join = cluster.token("--tags", word)
        run("reeve-agent", "--state-dir", tmp / "agent", "--name", f"{word}.{word}", "--join", join, "--once", status=1)
        phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        page.has_cells(f"{word}.{word}: failing")
        eventually(lambda: page.press("TAB") == [f"{word}.{word}: failing"], "Tab reaches the grid")
        same(page.each("html", "e.scrollWidth - e.clientWidth"), [0])
        page.press("ENTER")
        page.shows("Standing", "_5000")
        same(page.each("html", "e.scrollWidth - e.clientWidth"), [0])
        assert max(page.each(".causes dd", "e.offsetHeight")) < phone["height"]


@in_browser_namespace
def test_themes_and_shapes(tmp):
    with Cluster(tmp, master_args=WEB) as cluster, page_of(cluster) as page:

        def is_dark():
            (colour,) = page.each("html", "getComputedStyle(e).backgroundColor")
            return int(colour.removeprefix("rgb(").split(",")[0]) < 128

        page.shows("Fleet")
        for scheme in "light", "dark":
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            same(is_dark(), scheme == "dark")
        page.click("#theme")
        page.driver.refresh()
        page.shows("Theme: light", "Fleet")
        same(is_dark(), False)

        drawn = "['backgroundImage', 'boxShadow'].map(name => getComputedStyle(e)[name]).join()"
        shapes = page.each(".tiles .mark", drawn + r".replace(/rgba?\(.*?\)/g, 'colour')")
        same(len(set(shapes)), 7)
