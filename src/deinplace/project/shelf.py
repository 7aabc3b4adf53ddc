"""Values that are kept on disk between runs. One that is damaged, or cannot be read or written, counts as missing."""

from __future__ import annotations

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, name: str) -> Any:
        with suppress(OSError):
            seal, _, payload = (self.folder / name).read_bytes().partition(b"\n")
            if seal == self._seal(name, payload):
                return pickle.loads(payload)
        return None

    def put(self, name: str, value: object) -> None:
        payload = pickle.dumps(value)
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.folder / name).write_bytes(self._seal(name, payload) + b"\n" + payload)

    def _seal(self, name: str, payload: bytes) -> bytes:
        """Returns a checksum of an entry's payload and name, so that a moved entry counts as damaged."""
        return hashlib.sha256((self.folder.name + name).encode() + payload).hexdigest().encode()
