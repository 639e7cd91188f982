import gzip
import json
from pathlib import Path

import pytest

import lorehouse
from lorehouse.store.schema import REVISION
from tests.compatibility.stores import STORES, TURNS, read
from tests.compatibility.surface import surface

RELEASES = sorted(path.stem for path in STORES.glob("*.json"))


def as_much_as(found, expected):
    """`found`, without the fields that a later version has added."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {name: as_much_as(found[name], expected[name]) for name in found if name in expected}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(as_much_as, found, expected))
    return found


def unpacked(release, folder):
    path = folder / "released.db"
    path.write_bytes(gzip.decompress((STORES / f"{release}.db.gz").read_bytes()))
    return path


def test_the_present_schema_has_a_store():
    assert RELEASES[-1].startswith(REVISION)


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_store_opens_whole_and_goes_on_working(release, tmp_path, memory):
    path = unpacked(release, tmp_path)
    kept = json.loads((STORES / f"{release}.json").read_text("utf-8"))
    found = read(path, kept["token"])
    # A later version may export further types of record.
    types = {record["type"] for record in kept["read"]["export"]}
    found["export"] = [record for record in found["export"] if record["type"] in types]
    assert as_much_as(found, kept["read"]) == kept["read"]

    memory.restore(kept["read"]["export"], all=True)
    with lorehouse.open(path, worker=False) as opened:
        assert memory.list(all=True, limit=1000).items == opened.list(all=True, limit=1000).items
        for store in (opened, memory):
            replayed = store.add_turns(TURNS)
            assert (replayed.repeated, replayed.forgotten) == (2, 1)
            assert store.forget(replayed.ids[0]).derived == 1
            assert not store.drain().failed


# The first store has no forgotten peer or session.
@pytest.mark.parametrize("release", RELEASES[1:])
def test_a_released_store_keeps_forgotten_names_out(release, tmp_path, memory):
    memory.save_session("left", peers=["left", "stays"])
    with lorehouse.open(unpacked(release, tmp_path), worker=False) as opened:
        opened.restore(memory.export().items)
        assert opened.get_peer("stays")
        for get in (opened.get_peer, opened.get_session):
            with pytest.raises(lorehouse.NotFoundError):
                get("left")


def test_the_public_surface_is_as_it_was_released():
    """A line may gain optional parts, and lines may be added. Anything else breaks a program."""
    released = Path(__file__).with_name("surface.txt").read_text("utf-8").splitlines()
    assert surface() == released
