"""Making one file of a program and the modules of ours that it imports."""

import ast
from importlib.util import find_spec
from pathlib import Path

_PACKAGE = "sparring."


def standalone_source(program: Path) -> str:
    """Return its source, with each import of ours replaced by that module's code, at the end.

    So the program may use those names only within its functions.
    """
    text, imported = _without_our_imports(program)
    done: dict[str, str] = {}

    def add(module: str) -> None:
        if module not in done and (spec := find_spec(module)) and spec.origin:
            source, needed = _without_our_imports(Path(spec.origin))
            for each in needed:
                add(each)
            done[module] = source

    for module in imported:
        add(module)
    return "\n\n".join([text, *done.values()])


def _without_our_imports(file: Path) -> tuple[str, list[str]]:
    text = file.read_text(encoding="utf-8")
    lines, modules = text.splitlines(keepends=True), []
    for node in reversed(ast.parse(text).body):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(_PACKAGE):
            del lines[node.lineno - 1 : node.end_lineno]
            modules.append(str(node.module))
    return "".join(lines), modules[::-1]
