"""Large outputs, in a folder or wherever else fsspec can write."""

import asyncio
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import fsspec
from pydantic_core import to_json

from agent_reach.protocol.envelope import decoded
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import MAX_INLINE_BYTES, referred_path
from router_model import InputError

_ID = re.compile(r"(\d{8})-[0-9a-f]{32}")
_CHUNK = 1 << 18


class Objects:
    """Each day has a folder, so that expiring needs no index."""

    def __init__(self, place: str) -> None:
        try:
            self._files, self._root = fsspec.url_to_fs(place)
        except (ImportError, ValueError) as error:
            raise InputError(f"objects: cannot use {place}: {error}") from error

    def create(self) -> tuple[str, Any]:
        """A new id, and the file to write."""
        day = f"{datetime.now(UTC):%Y%m%d}"
        self._files.makedirs(f"{self._root}/{day}", exist_ok=True)
        object_id = f"{day}-{os.urandom(16).hex()}"
        return object_id, self._files.open(self._path(object_id), "wb")

    def reference(self, object_id: str, size: int) -> dict[str, Any]:
        return {"$ref": f"/v1/objects/{object_id}", "bytes": size, "media_type": "application/json"}

    async def small(self, value: Any) -> Any:
        """The value, or a reference to it if it is too large for a frame."""
        if len(data := to_json(value)) <= MAX_INLINE_BYTES:
            return value

        def store() -> dict[str, Any]:
            object_id, file = self.create()
            with file:
                file.write(data)
            return self.reference(object_id, len(data))

        try:
            return await asyncio.to_thread(store)
        except OSError as error:
            raise ReachError("STORE_UNAVAILABLE", "Large data could not be stored.") from error

    async def whole(self, value: Any, limit: int) -> Any:
        """What a reference stands for, if that is within the limit. Any other value as it is."""
        if not (path := referred_path(value)):
            return value

        def load() -> Any:
            data = bytearray()
            for chunk in self.read(path.rpartition("/")[2]):
                data += chunk
                if len(data) > limit:
                    return value
            return decoded(data)

        return await asyncio.to_thread(load)

    def read(self, object_id: str) -> Iterator[bytes]:
        if not (_ID.fullmatch(object_id) and self._files.exists(self._path(object_id))):
            raise ReachError("NOT_FOUND", "There is no such object. It may have expired.")

        def chunks() -> Iterator[bytes]:
            with self._files.open(self._path(object_id), "rb") as file:
                while chunk := file.read(_CHUNK):
                    yield chunk

        return chunks()

    def delete(self, object_id: str) -> None:
        with suppress(OSError):
            self._files.rm_file(self._path(object_id))

    def expire(self, days: float) -> None:
        oldest = f"{datetime.fromtimestamp(max(0, time.time() - days * 86_400), UTC):%Y%m%d}"
        for folder in self._files.glob(f"{self._root}/{'[0-9]' * 8}"):
            if folder[-8:] < oldest:
                # Only our own names, since the user may have named a folder that holds more.
                for path in self._files.glob(f"{folder}/*.json"):
                    if _ID.fullmatch(name := path.rpartition("/")[2].removesuffix(".json")):
                        self.delete(name)
                with suppress(OSError):
                    self._files.rmdir(folder)

    def _path(self, object_id: str) -> str:
        return f"{self._root}/{object_id[:8]}/{object_id}.json"
