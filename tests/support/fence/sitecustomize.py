"""On a third-party client's PYTHONPATH, this keeps it to the loopback ports of the test."""

import os
import sys

_PORTS = os.environ.get("FENCE_PORTS", "").split()


def _check(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1", None):
        raise OSError(f"the test allows no look-up of {arguments[0]}")
    if event == "socket.connect":
        address = arguments[1]
        if address[0] != "127.0.0.1" or str(address[1]) not in _PORTS:
            raise OSError(f"the test allows no connection to {address}")


sys.addaudithook(_check)
