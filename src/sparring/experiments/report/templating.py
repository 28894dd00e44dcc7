"""What every page that is written to a file shares. All its text is escaped."""

from pathlib import Path

import jinja2

from sparring.runtime.errors import SparringError


def require_html(path: Path, what: str) -> Path:
    if path.suffix.lower() not in (".html", ".htm"):
        raise SparringError(f"The {what} is a page, so its name should end in .html: {path}.")
    return path.expanduser()


def environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("sparring.experiments.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
