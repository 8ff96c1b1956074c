"""The versions of the stored state. A change adds a migration, and never edits a released one."""

import hashlib
import time
from importlib.resources import files
from typing import Any

from pydantic_core import from_json, to_json

from server_platform.sqlite_file import Format

SQLITE_FORMAT = Format(
    name="gateway state",
    application_id=int.from_bytes(b"RRGW"),
    scripts=[
        files(__package__).joinpath(f"schema_{n}.sql").read_text("utf-8") for n in range(1, 5)
    ],
)
REDIS_FORMAT_VERSION = 3


async def migrate_redis_to_3(redis: Any) -> None:
    """What `schema_4.sql` does. Replicas may run it at the same time, or again after a crash."""
    now = time.time()
    async for key in redis.scan_iter("reach:grants:*", count=1000):
        for field, stored in (await redis.hgetall(key)).items():
            if "owner" not in (row := from_json(stored)):
                renamed = to_json([*from_json(field), ""]), to_json(row | {"owner": ""})
                await redis.pipeline().hset(key, *renamed).hdel(key, field).execute()
    async for name, _ in redis.zscan_iter("reach:index:audit"):
        stored = await redis.get(key := b"reach:audit:" + name)
        if stored and "kept_since" not in (row := from_json(stored)):
            batch = redis.pipeline().set(key, to_json(row | {"kept_since": now}), keepttl=True)
            await batch.zadd("reach:transient:audit", {name: now}).execute()
    for name in await redis.zrange(index := "reach:index:feedback", 0, -1):
        stored = await redis.get(key := b"reach:feedback:" + name)
        if stored and "id" not in (row := from_json(stored)):  # its name was its whole text
            row |= {"id": f"hint-{row['at']:f}-{hashlib.sha256(name).hexdigest()[:8]}", "at": now}
            batch = redis.pipeline().set(f"reach:feedback:{row['id']}", to_json(row)).delete(key)
            await batch.zadd(index, {row["id"]: now}).zrem(index, name).execute()
