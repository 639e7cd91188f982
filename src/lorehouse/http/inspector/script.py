"""The page's modules as one script, since fetching them costs a browser more than running them.

Modules keep to three forms: `import {a, b} from "./x.js"`, `import a from "./x.js"`, and `export`
before a declaration. Any other is a syntax error in the script, so no test in a browser passes.
"""

import posixpath
import re
from graphlib import TopologicalSorter
from pathlib import Path

_IMPORT = re.compile(r'^import (\w+|\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(
    r"^export (default )?((?:async )?(?:const|function|class) (\w+))", re.MULTILINE
)


def join(folder: Path) -> str:
    sources = {
        path.relative_to(folder).as_posix(): path.read_text("utf-8")
        for path in sorted(folder.rglob("*.js"))
    }
    needs = {
        name: [_resolve(name, target) for _, target in _IMPORT.findall(source)]
        for name, source in sources.items()
    }
    order = TopologicalSorter(needs).static_order()
    return "const modules = {};\n" + "".join(_enclose(name, sources[name]) for name in order)


def _enclose(name: str, source: str) -> str:
    def take(found: re.Match[str]) -> str:
        names = found[1] if found[1].startswith("{") else f"{{ default: {found[1]} }}"
        return f'const {names} = modules["{_resolve(name, found[2])}"];'

    given = (f"default: {one}" if default else one for default, _, one in _EXPORT.findall(source))
    body = _EXPORT.sub(r"\2", _IMPORT.sub(take, source))
    return f'modules["{name}"] = (() => {{\n{body}return {{ {", ".join(given)} }};\n}})();\n'


def _resolve(name: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
