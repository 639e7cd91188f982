"""MEMORY.md and USER.md, about the user, and SOUL.md, about the assistant: a fact an entry."""

from collections.abc import Iterator

from lorehouse import limits
from lorehouse.errors import InvalidInputError
from lorehouse.importing.formats.base import Document, Entry, Format
from lorehouse.importing.sources import Problem, Source
from lorehouse.people.memory_files import entries, known_name, note_fields
from lorehouse.records import Note, checked
from lorehouse.text.encodings import require_decoded


def _recognises(source: Source) -> bool:
    # A vault's "Memory.md" or "Soul.md" is a note on that topic.
    is_topic = source.found_in_folder and source.path.stem.istitle()
    return known_name(source.path.name) is not None and not is_topic


def _read(source: Source) -> Iterator[Entry | Problem]:
    name = known_name(source.path.name)
    assert name is not None
    with source.text() as file:
        text = file.read(limits.LINE_BYTES + 1)
    if len(text) > limits.LINE_BYTES:
        yield source.problem(None, f"the file has over {limits.LINE_BYTES:,} characters, the limit")
        return
    shared, notes = note_fields(name) | {"session": source.session}, []
    is_whole = source.is_on_disk or source.is_upload
    for line, written in entries(name, text):
        try:
            require_decoded(written)
            notes.append(checked(Note, shared | {"text": written}))
        except InvalidInputError as error:
            yield source.problem(line, error)
            is_whole = False
    label = source.own_label if source.is_on_disk else None
    document = Document(notes, source.session, is_whole, shared["subject"], label)
    yield Entry(document._replace(is_upload=source.is_upload), 1, source=source.own_label)


FORMAT = Format("memory files", _recognises, _read)
