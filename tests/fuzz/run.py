"""Fuzz one parser: python -m tests.fuzz.run TARGET [SECONDS]. It needs `pip install atheris`.

What it finds lands in findings/, where `make test` runs it from then on.
"""

import hashlib
import json
import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["lorehouse"]):
    from tests.fuzz.targets import TARGETS

ODD_VALUES = [None, True, -1, 1e308, 10**30, "", "\ud800", "\0", [], [[]], [None], {}, {"text": 1}]


def mutate(data, size, seed):
    """Half the time, give a JSON value another type, which changing bytes seldom achieves."""
    chance = random.Random(seed)
    try:
        records = [json.loads(line) for line in data.splitlines()]
    except (ValueError, RecursionError):
        records = []
    if not records or chance.random() < 0.5:
        return atheris.Mutate(data, size)
    holder = records
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key]) or chance.random() < 0.25:
            holder[key] = chance.choice(ODD_VALUES)
            return "\n".join(map(json.dumps, records)).encode()[:size]
        holder = holder[key]


def main(name, seconds="60"):
    target, seeds = TARGETS[name]
    findings = Path(__file__).with_name("findings")
    findings.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        caps = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=1024", "-max_len=4096"]
        arguments = [sys.argv[0], corpus, f"-artifact_prefix={findings}/{name}-", *caps]

        def attempt(data):
            try:
                target(data, Path(folder))
            except Exception:
                (findings / f"{name}-{hashlib.sha1(data).hexdigest()}").write_bytes(data)
                raise

        atheris.Setup(arguments, attempt, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
