"""Real Chromium, in a network namespace that has only loopback."""

import contextlib
import functools
import importlib.util
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1440,900"
)


def in_browser_namespace(test):
    """Runs the test, and so its master and its browser, in a process with a network of its own."""

    @functools.wraps(test)
    def isolated(tmp):
        if not all(map(shutil.which, ["chromium", "chromedriver", "ip"])) or not importlib.util.find_spec("selenium"):
            raise unittest.SkipTest("needs chromium, chromedriver, ip and python3-selenium")
        unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode:
            raise unittest.SkipTest("needs a network namespace")
        code = f"import sys, pathlib, {test.__module__} as m; m.{test.__name__}.__wrapped__(pathlib.Path(sys.argv[1]))"
        command = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, "-Bc", code, tmp]
        done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr

    return isolated


@contextlib.contextmanager
def chromium(profile):
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in *FLAGS.split(), f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver
