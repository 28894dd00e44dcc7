"""Importing a user's file from wherever it lies, alone or within its package."""

import ast
import importlib
import sys
import sysconfig
import zlib
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from itertools import takewhile
from pathlib import Path
from types import ModuleType

_PRIVATE = "sparring_user_"
_LIBRARIES = (sysconfig.get_path("stdlib"), str(Path(__file__).parent.parent), "<frozen")

_by_file: dict[Path, ModuleType] = {}
_versions: dict[str, tuple[Path, int]] = {}  # of each module that those files brought in
_folders: list[str] = []  # that were added to sys.path


def import_file(file: Path) -> ModuleType:
    """Import a file. The module is reused until it or one that it imports nearby is edited."""
    if any(_version_of(path) != version for path, version in _versions.values()):
        _forget(list(_versions))
    if file not in _by_file:
        top, is_needed = top_package(file)
        home = top.parent if top else file.parent
        _search_first(list(dict.fromkeys([file.parent, home])), top)
        known = set(sys.modules)
        try:
            _by_file[file] = _as_member(file, top) if top and is_needed else _as_script(file)
        finally:
            _note_versions(sys.modules.keys() - known, top or file.parent)
    return _by_file[file]


def top_package(file: Path) -> tuple[Path | None, bool]:
    """Return the outermost package around a file, and whether the file imports from its package."""
    nodes = list(ast.walk(ast.parse(file.read_bytes(), str(file))))
    froms = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in froms if node.module and not node.level]
    # A neighbour with the folder's own name, as in nim/nim.py, is what that name means.
    names = {x.partition(".")[0] for x in modules if "." in x or not _is_in(file.parent, x)}

    folders = file.parents[:-1]
    by_name = [n for n, x in enumerate(folders, 1) if x.name in names and not _is_library(x)]
    needed = max([0, *by_name[:1], *(node.level for node in froms)])
    marked = takewhile(lambda folder: (folder / "__init__.py").is_file(), folders[needed:])
    depth = min(needed + len(list(marked)), len(folders))
    return folders[depth - 1] if depth else None, needed > 0


def _is_in(folder: Path, name: str) -> bool:
    return (folder / f"{name}.py").is_file() or (folder / name).is_dir()


def _is_library(folder: Path) -> bool:
    """Return whether its name already means something else, as for a project kept in ~/sparring."""
    if folder.name in _versions or not (spec := find_spec(folder.name)) or not spec.origin:
        return False
    place = Path(spec.origin).parent
    return place != folder and not {str(place), str(place.parent)}.intersection(_folders)


def _as_script(file: Path) -> ModuleType:
    # Under a name of its own, so that a game in random.py does not replace that module.
    spec = spec_from_file_location(_private_name(file), file)
    assert spec is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    # Not by its loader, whose cache misses an edit within the same second.
    exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), vars(module))
    return module


def _as_member(file: Path, top: Path) -> ModuleType:
    name = top.name
    if not name.isidentifier() or _is_library(top) or _is_in(file.parent, name):
        spec = ModuleSpec(name := _private_name(top), None, is_package=True)
        spec.submodule_search_locations = [str(top)]
        sys.modules.setdefault(name, module_from_spec(spec))
    parts = file.relative_to(top).with_suffix("").parts
    return importlib.import_module(".".join([name, *parts]).removesuffix(".__init__"))


def _private_name(path: Path) -> str:
    return f"{_PRIVATE}{zlib.crc32(bytes(path)):x}"


def _search_first(folders: list[Path], package: Path | None) -> None:
    """Put it behind every library, and ahead of other games' folders, whose names may clash."""
    tops = {name: name.partition(".")[0] for name in _versions}
    _forget(
        [
            name
            for name, (path, _) in _versions.items()
            for folder in folders
            if _is_in(folder, tops[name]) and not path.is_relative_to(folder)
        ]
    )
    new = [str(x) for x in folders if str(x) in _folders or str(x) not in sys.path]
    sys.path[:] = [entry for entry in sys.path if entry not in _folders]
    # A package with an __init__.py would win over one without, however late in the path.
    kept = [x for x in _folders if not (package and _is_in(Path(x), package.name))]
    _folders[:] = dict.fromkeys([*new, *kept])
    sys.path += _folders
    importlib.invalidate_caches()


def _note_versions(names: set[str], folder: Path) -> None:
    for name in names:
        module = vars(sys.modules[name]) if isinstance(sys.modules[name], ModuleType) else {}
        path = Path(module.get("__file__") or next(iter(module.get("__path__", ())), ""))
        if path.is_relative_to(folder) and not is_library_file(str(path)):
            _versions[name] = path, _version_of(path)


def _version_of(path: Path) -> int:
    return path.stat().st_mtime_ns if path.is_file() else 0


def _forget(names: list[str]) -> None:
    for name in names:
        _versions.pop(name, None)
        sys.modules.pop(name, None)
    if names:
        _by_file.clear()


def is_library_file(file: str) -> bool:
    """Return whether it belongs to Python, an installed package or Sparring, not to the user."""
    return file.startswith(_LIBRARIES) or "site-packages" in file or "dist-packages" in file
