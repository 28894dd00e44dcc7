"""Optional packages."""

from importlib.util import find_spec

from sparring.base.errors import SparringError


def require_extra(extra: str, needed_by: str, module: str = "") -> None:
    if find_spec(module or extra) is None:
        raise SparringError(f'{needed_by} needs an extra: pip install "sparring[{extra}]"')
