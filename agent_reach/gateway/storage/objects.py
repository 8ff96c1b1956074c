"""The object store for large data, in a folder or wherever else fsspec can write."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import fsspec
from pydantic_core import to_json

from agent_reach.gateway.core.job import Job, TaskRecord
from agent_reach.gateway.storage.base import StateStore
from agent_reach.gateway.storage.tables import AFFINITIES, OBJECTS, value_row
from agent_reach.protocol.errors import ReachError
from agent_reach.protocol.frames import MAX_INLINE_BYTES, reference_path
from agent_reach.protocol.json_codec import decode_json
from router_model import InputError

_ID = re.compile(r"\d{8}-[0-9a-f]{32}")
_PATHS = re.compile(rf'("\$ref":")?/v1/objects/({_ID.pattern})')  # in a reference, or in a text
CHUNK_BYTES = 1 << 18


def reference(object_id: str, size: int) -> dict[str, Any]:
    return {"$ref": f"/v1/objects/{object_id}", "bytes": size, "media_type": "application/json"}


class ObjectStore:
    """Each day has a folder, so that expiring needs no index.

    An object's owner is the key that uploaded it, or whose task first had it. The state keeps
    that among its affinities. An object with no owner is read only by admins and agents.
    """

    def __init__(self, location: str, store: StateStore) -> None:
        self._store = store
        try:
            self._files, self._root = fsspec.url_to_fs(location)
        except (ImportError, ValueError) as error:
            raise InputError(f"objects: cannot use {location}: {error}") from error

    async def assign(self, value: Any, owner: str | None, user_id: str | None) -> None:
        """The objects that the value refers to become the owner's, and go when the user does."""
        for is_reference, object_id in _paths_in(value) if owner or user_id else ():
            if user_id:
                row = {"user_id": user_id, "id": object_id, "at": time.time()}
                self._store.put_later(OBJECTS, row)
            if owner and is_reference:
                await self._store.swap(AFFINITIES, object_id, None, value_row(object_id, owner))

    async def check_owner(self, object_id: str, owner: str | None) -> None:
        row = await self._store.get(AFFINITIES, object_id)
        if not row or row["value"] != to_json(owner):
            raise _not_found()

    async def check_references(self, value: Any, job: Job) -> None:
        """A key must not have an agent, or the gateway, read another's object for it."""
        for is_reference, object_id in () if job.reads_any_object else _paths_in(value):
            if is_reference:
                await self.check_owner(object_id, job.owner)

    @asynccontextmanager
    async def writing(
        self, owner: str | None, user_id: str | None
    ) -> AsyncIterator[tuple[str, Callable[[bytes], object]]]:
        """Yields a new object's id and its blocking `write`. If the block fails, it is deleted."""
        object_id = f"{datetime.now(UTC):%Y%m%d}-{os.urandom(16).hex()}"
        file = await asyncio.to_thread(self._create, object_id)
        try:
            try:
                yield object_id, file.write
            finally:
                await asyncio.to_thread(file.close)
        except BaseException:
            with suppress(OSError):
                self.delete(object_id)
            raise
        await self.assign(reference(object_id, 0), owner, user_id)

    async def offload(self, value: Any, task: Job | TaskRecord) -> Any:
        """Returns the value, or a reference to it if it is too large for a frame."""
        if len(data := to_json(value)) <= MAX_INLINE_BYTES:
            return value
        try:
            async with self.writing(task.owner, task.user_id) as (object_id, write):
                await asyncio.to_thread(write, data)
            return reference(object_id, len(data))
        except OSError as error:
            raise ReachError("STORE_UNAVAILABLE", "Large data could not be stored.") from error

    async def resolve(self, value: Any, job: Job) -> Any:
        """Loads a referenced object that could be a request's body. Other values are unchanged."""
        if not (path := reference_path(value)):
            return value
        await self.check_references(value, job)

        def load() -> Any:
            data = bytearray()
            for chunk in self.read(path.rpartition("/")[2]):
                data += chunk
                if len(data) > job.config.max_body_bytes:
                    return value
            return decode_json(data)

        return await asyncio.to_thread(load)

    def read(self, object_id: str) -> Iterator[bytes]:
        if not (_ID.fullmatch(object_id) and self._files.exists(self._path(object_id))):
            raise _not_found()

        def chunks() -> Iterator[bytes]:
            with self._files.open(self._path(object_id), "rb") as file:
                while chunk := file.read(CHUNK_BYTES):
                    yield chunk

        return chunks()

    def _create(self, object_id: str) -> Any:
        self._files.makedirs(f"{self._root}/{object_id[:8]}", exist_ok=True)
        return self._files.open(self._path(object_id), "wb")

    def delete(self, object_id: str) -> None:
        with suppress(FileNotFoundError):
            self._files.rm_file(self._path(object_id))

    def expire(self, days: float) -> None:
        cutoff = datetime.fromtimestamp(max(0, time.time() - days * 86_400), UTC)
        last_day = f"{cutoff:%Y%m%d}"
        for folder in self._files.glob(f"{self._root}/{'[0-9]' * 8}"):
            # The user's folder may hold other files, so only object files are deleted.
            for path in self._files.glob(f"{folder}/*.json") if folder[-8:] <= last_day else ():
                name = path.rpartition("/")[2].removesuffix(".json")
                with suppress(OSError):
                    if _ID.fullmatch(name) and self._files.modified(path) < cutoff:
                        self.delete(name)
            if folder[-8:] < last_day:
                with suppress(OSError):
                    self._files.rmdir(folder)

    def _path(self, object_id: str) -> str:
        return f"{self._root}/{object_id[:8]}/{object_id}.json"


def _paths_in(value: Any) -> set[tuple[str, str]]:
    return set(_PATHS.findall(to_json(value).decode()))


def _not_found() -> ReachError:
    return ReachError("NOT_FOUND", "There is no such object. It may have expired.")
