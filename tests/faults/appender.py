"""A process that appends numbered messages until its stdin closes, and says how each one went."""

import itertools
import os
import select
import sys

import lorehouse


def main(address, name):
    with lorehouse.open(address, worker=False) as memory:
        for number in itertools.count():
            text, outcome = f"{name} {number}", "done"
            try:
                memory.buffer_append("chat", "shared" if number % 2 else name, text)
            except lorehouse.UnavailableError:
                outcome = "refused"
            os.write(sys.stdout.fileno(), f"{outcome} {text}\n".encode())
            # The pause lets the other process have the write lock.
            if select.select([sys.stdin], [], [], 0.005)[0]:
                return


if __name__ == "__main__":
    main(*sys.argv[1:])
