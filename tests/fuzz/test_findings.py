from pathlib import Path

import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_no_seed_and_no_finding_crashes_its_parser(name, tmp_path):
    target, seeds = TARGETS[name]
    findings = Path(__file__).parent.glob(f"findings/{name}-*")
    assert seeds
    for data in (*seeds, *map(Path.read_bytes, findings)):
        target(data, tmp_path)
