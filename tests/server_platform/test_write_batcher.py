import asyncio

import pytest

from server_platform.periodic import periodically
from server_platform.sqlite_file import StoreUnavailable
from server_platform.write_batcher import WriteBatcher


def test_queued_rows_outlast_an_outage_and_refused_ones_do_not():
    written, is_down = [], True

    async def write(tables, synced):
        if is_down:
            raise StoreUnavailable("down")
        written.append(tables)

    async def scenario():
        nonlocal is_down
        batcher = WriteBatcher(write, limit=2)
        assert [batcher.put_later("t", key, key.upper()) for key in "abac"] == [True] * 3 + [False]
        with pytest.raises(StoreUnavailable):
            await batcher.put("t", "refused", "REFUSED")
        assert (batcher.failure, batcher.unwritten("t", "a")) == ("down", "A")
        assert not batcher.put_later("t", "c", "C")
        is_down = False
        with periodically(0, batcher.flush):
            while batcher.failure:
                await asyncio.sleep(0)
        assert batcher.put_later("t", "c", "C")
        await asyncio.gather(batcher.put("t", "d", "D"), batcher.put("u", "d", "D"))

    asyncio.run(scenario())
    assert written == [{"t": ["A", "B"]}, {"t": ["C", "D"], "u": ["D"]}]
