"""Read an organisation's YAML file, and say on which of its lines an error lies."""

import re

from lorehouse.errors import InvalidInputError, LorehouseError
from lorehouse.paths import user_path
from lorehouse.workflows import yaml_files

_FILE_BYTES = 4_000_000
_FIELD = re.compile(r"(?:^|(?<=; ))organisation(?:\.(.*?))?: ")


class OrganisationFile:
    def __init__(self, path: str) -> None:
        self._path, findings = path, yaml_files.Findings()
        # A workspace may have the id 007, or be called true.
        documents = yaml_files.read(user_path(path), findings, _FILE_BYTES, as_written=True)
        findings.raise_faults()
        if len(documents) != 1:
            raise InvalidInputError(
                f"{path} {'holds several documents' if documents else 'is empty'}"
            )
        self.data = documents[0].data
        self._lines = {".".join(map(str, where)): n for where, n in documents[0].lines.items()}

    def with_lines(self, error: LorehouseError) -> LorehouseError:
        """The same error, with a file and a line before each field that it names."""
        return type(error)(_FIELD.sub(lambda found: self._located(found[1] or ""), str(error)))

    def _located(self, field: str) -> str:
        known = field
        while known and known not in self._lines:
            known = known.rpartition(".")[0]
        names = [part for part in field.split(".") if part and not part.isdecimal()]
        return f"{self._path}:{self._lines.get(known, 1)}: " + "".join(f"{n}: " for n in names[-1:])
