"""Notice that a store is mostly in a language that its model cannot read."""

from collections.abc import Sequence

from lorehouse.core import notices
from lorehouse.core.call import Call
from lorehouse.memories.filtering import Selection
from lorehouse.store import filters, memories
from lorehouse.store.namespaces import Counters

SAMPLED = 60
_FEWEST_MEMORIES, _FEWEST_FOREIGN, _BYTES_READ = 5, 3, 400

WHAT = (
    "Most memories are not in English, but the model reads only English, so they are found by "
    "shared words alone, and their rules, constraints and changes are missed."
)
REMEDY = 'Set `embedder = "multilingual"` and run `lorehouse reindex`.'


def is_unread(call: Call, rows: Sequence[int]) -> bool:
    """`rows` are a sample. Those that show no language, such as code, count for neither side."""
    if len(rows) < _FEWEST_MEMORIES:
        return False
    from lorehouse.recall.languages import is_english

    heads = (one.body[:_BYTES_READ] for one in memories.fetch(call.reader, rows))
    verdicts = [is_english(head.decode(errors="ignore")) for head in heads]
    foreign = verdicts.count(False)
    is_foreign = foreign >= _FEWEST_FOREIGN and foreign > verdicts.count(True)
    return is_foreign and not call.core.models.is_multilingual(call.state.embedder)


def warnings(call: Call, spanned: Sequence[Counters], selection: Selection) -> list[str]:
    rows = filters.newest(call.reader, spanned, selection, SAMPLED)
    return [f"{WHAT} {REMEDY}"] if is_unread(call, rows) else []


def warn_once(call: Call, spanned: Sequence[Counters], selection: Selection) -> None:
    """For a question in another language. It warns once, for as long as the store is open."""
    models = call.core.models
    if not models.warned_of_language:
        for message in warnings(call, spanned, selection):
            models.warned_of_language = True
            notices.warn(message)
