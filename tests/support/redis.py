"""A real Redis server of our own, on a free loopback port."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support import free_port


def is_installed():
    return shutil.which("redis-server") is not None


class Redis:
    """A `durable` one keeps every write through a restart; any other keeps none."""

    def __init__(self, *, durable=False):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.folder = Path(tempfile.mkdtemp(prefix="lorehouse-redis-"))
        self._options = ["--appendonly", "yes", "--appendfsync", "always"] if durable else []
        self._process = None
        self.start()

    def client(self):
        import redis

        return redis.Redis.from_url(self.url)

    def start(self):
        import redis

        self._process = subprocess.Popen(
            [
                *(shutil.which("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)),
                *("--dir", self.folder, "--save", "", *self._options),
            ],
            env={"HOME": str(self.folder)},
            stdout=subprocess.DEVNULL,
        )
        deadline = time.monotonic() + 30
        with self.client() as client:
            while True:
                try:
                    client.ping()
                    return
                except redis.ConnectionError:
                    if self._process.poll() is not None or time.monotonic() > deadline:
                        raise
                    time.sleep(0.05)

    def stop(self):
        """As a crash would."""
        self._process.kill()
        self._process.wait()

    def restart(self):
        self.stop()
        self.start()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)
