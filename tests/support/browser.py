"""The system's Chromium, with no profile and no way off this machine."""

import os
import shutil
import tempfile
from contextlib import contextmanager

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    """Playwright runs an event loop in this thread meanwhile, so `asyncio.run` cannot."""
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        environment = {"HOME": home, "PATH": os.defpath}
        with playwright.chromium.launch(
            executable_path=find_chromium(), args=_FLAGS, env=environment
        ) as browser:
            yield browser
