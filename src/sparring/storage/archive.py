"""The container of policies and checkpoints: a tree of arrays and JSON in one safetensors file."""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from sparring.runtime.errors import DamagedFileError, SparringError
from sparring.storage.files import explained, replacing

State = dict[str, Any]
"""Nested dicts and lists whose leaves are arrays or JSON values."""

_Place = tuple[str | int, ...]


@dataclass(frozen=True)
class ArchiveFormat:
    name: str
    migrations: tuple[Callable[[State], None], ...]  # from version 1 to 2, from 2 to 3, and so on

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def write(self, path: Path, state: State) -> None:
        arrays: dict[_Place, np.ndarray] = {}
        content = {
            "tree": _without_arrays(state, (), arrays),
            "arrays": [[place, _array_checksum(array)] for place, array in arrays.items()],
        }
        header = {"format": self.name, "version": self.version, "crc32": _checksum(content)}
        # One metadata key: safetensors orders several at random, and equal runs give equal files.
        metadata = {"sparring": json.dumps(header | content)}
        with replacing(path) as draft:
            try:
                save_file({_name(place): array for place, array in arrays.items()}, draft, metadata)
            except SafetensorError as error:
                raise OSError(str(error).rpartition("I/O error: ")[2]) from error

    def read(self, path: Path) -> State:
        return self._read(path, with_arrays=True)

    def outline(self, path: Path) -> State:
        """Read it with None in place of each array, whose bytes are neither read nor checked."""
        return self._read(path, with_arrays=False)

    def _read(self, path: Path, with_arrays: bool) -> State:
        try:
            with explained("read", path), safe_open(path, "numpy") as file:
                header = json.loads((file.metadata() or {}).get("sparring", "{}"))
                self._check_format(path, header)
                content = {"tree": header["tree"], "arrays": header["arrays"]}
                intact = _checksum(content) == header["crc32"]
                for place, checksum in content["arrays"] if with_arrays else ():
                    array = file.get_tensor(_name(place))
                    intact &= _array_checksum(array) == checksum
                    reduce(getitem, place[:-1], content["tree"])[place[-1]] = array
                for migrate in self.migrations[header["version"] - 1 :] if intact else ():
                    migrate(content["tree"])
        except (SafetensorError, ValueError, LookupError, TypeError) as error:
            message = f"{path} is damaged, or is not a Sparring {self.name} ({error})."
            raise DamagedFileError(message) from error
        if not intact:
            raise DamagedFileError(f"{path} is damaged: its checksums do not match.")
        return content["tree"]

    def _check_format(self, path: Path, header: dict[str, Any]) -> None:
        if "format" not in header:
            raise DamagedFileError(f"{path} is not a Sparring {self.name}.")
        if header["format"] != self.name:
            raise DamagedFileError(f"{path} is a {header['format']}, not a Sparring {self.name}.")
        require_known_version(path, self.name, header["version"], self.version)


def _without_arrays(node: Any, place: _Place, arrays: dict[_Place, np.ndarray]) -> Any:
    if isinstance(node, np.ndarray):
        arrays[place] = np.asarray(node, order="C")
        return None
    if isinstance(node, dict):
        return {key: _without_arrays(item, (*place, key), arrays) for key, item in node.items()}
    if isinstance(node, list | tuple):
        return [_without_arrays(item, (*place, i), arrays) for i, item in enumerate(node)]
    return node


def _name(place: _Place) -> str:
    return "/".join(map(str, place))


def _checksum(content: Any) -> int:
    return zlib.crc32(json.dumps(content).encode())


def _array_checksum(array: np.ndarray) -> int:
    return zlib.crc32(array.data, _checksum([array.dtype.name, array.shape]))


def require_known_version(path: Path, kind: str, version: int, newest: int) -> None:
    if version > newest:
        raise SparringError(
            f"{path} has {kind} format version {version}, and this Sparring reads up to version "
            f"{newest}. Upgrade to a newer Sparring."
        )
