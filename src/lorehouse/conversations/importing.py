"""Import an assistant's memory files from Python."""

import os
from collections.abc import Callable

from lorehouse.client import Client
from lorehouse.errors import InvalidInputError, NotFoundError, PermissionDeniedError
from lorehouse.memories.file_names import Names
from lorehouse.paths import OPT_OUT, has_opted_out, user_path
from lorehouse.people.memory_files import ASSISTANT, NAMES, USER, entries, known_name, note_fields
from lorehouse.records import Added
from lorehouse.text.encodings import decode


def import_memory_files(
    memory: Client,
    folder: str | os.PathLike[str],
    *,
    user: str = USER,
    assistant: str = ASSISTANT,
    scope: str | None = None,
    missing_ok: bool = False,
    partial: bool = False,
    leave_out: Callable[[str], bool] = lambda entry: False,
) -> dict[str, Added]:
    """Store each entry of MEMORY.md, USER.md and SOUL.md, in `folder` or its `memories`, as a fact.

    Doing it again replaces the edited entries and retires the removed ones, or if `partial` only
    adds. It brings back nothing that was forgotten or corrected since.
    `leave_out` is asked about each entry.
    Gives what became of each file, by its path from `folder`.
    """
    top = user_path(folder)
    if has_opted_out(top.absolute() / "memories", top.resolve()):
        raise PermissionDeniedError(f"{top} has opted out of memory ({OPT_OUT})")
    found = [
        (path, name)
        for folder in (top, top / "memories")
        for path in sorted(folder.glob("*"))
        if (name := known_name(path.name))
    ]
    if not found and not missing_ok:
        raise NotFoundError(f"{top} holds none of {', '.join(NAMES)}")
    results, faults, names = {}, [], Names()
    for path, name in found:
        try:
            text = decode(path.read_bytes())
        except (OSError, InvalidInputError) as error:
            faults.append(f"cannot read {path}: {error}")
            continue
        shared = note_fields(name, user, assistant)
        notes = [
            shared | {"text": written}
            for _, written in entries(name, text)
            if not leave_out(written)
        ]
        label = f"{path.parent.resolve().name}/{path.name}"
        source = label if partial else names.of(path, label)
        added = results[path.relative_to(top).as_posix()] = memory.add_document(
            notes,
            source=source,
            subject=shared["subject"],
            scope=scope,
            partial=partial,
            known_ids=None if partial else names.ids_of(source),
        )
        if not partial:
            names.keep_ids(source, added.document_ids)
    if faults:
        raise InvalidInputError(f"{'; '.join(faults)}; any other file was imported")
    return results
