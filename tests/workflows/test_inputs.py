import pytest

from lorehouse.errors import InvalidInputError, LimitError
from lorehouse.workflows.inputs import complete

UNIQUE = {"properties": {"items": {"uniqueItems": True}}}


@pytest.mark.parametrize(
    "items", [[1, True], [0, False, None, ""], [[1], [True]], [{"a": 0}, {"a": False}], [1, "1"]]
)
def test_items_that_differ_are_unique(items):
    assert complete(UNIQUE, {"items": items}) == {"items": items}


@pytest.mark.parametrize(
    "items", [[1, 1.0], [0, -0.0], [{"a": 1, "b": [2]}, {"b": [2.0], "a": 1}], [1e20, 10**20]]
)
def test_equal_items_are_refused_by_their_places(items):
    with pytest.raises(InvalidInputError, match=r"input\.items: .* 0 and 1 are equal"):
        complete(UNIQUE, {"items": items})


def test_repeats_are_allowed_unless_the_schema_forbids_them():
    given = {"items": [1, 1]}
    assert complete({"properties": {"items": {"uniqueItems": False}}}, given) == given


def test_one_repeat_is_found_among_many_objects():
    items = [{"id": n} for n in range(30_000)]
    with pytest.raises(InvalidInputError, match="7 and 30000 are equal"):
        complete(UNIQUE, {"items": [*items, {"id": 7}]})


@pytest.mark.parametrize(
    ("keyword", "kind"), [("unevaluatedItems", list), ("unevaluatedProperties", dict.fromkeys)]
)
def test_a_check_that_takes_quadratic_time_is_bounded(keyword, kind):
    schema = {"properties": {"x": {keyword: False}}}
    with pytest.raises(InvalidInputError, match="Unevaluated"):
        complete(schema, {"x": kind("a")})
    with pytest.raises(LimitError, match=f"5,001 entries under `{keyword}`"):
        complete(schema, {"x": kind(map(str, range(5_001)))})
