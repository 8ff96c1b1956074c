"""An acknowledged write can be read back, whatever happens to the file."""

import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psutil
import pytest

from server_platform.sqlite_file import Format, SqliteFile, StoreUnavailable
from tests.support.failures import full
from tests.support.processes import service
from tests.support.reach import gateway

NOTES = Format("notebook", 7, ["CREATE TABLE notes (text);\n"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a folder?#%41" / "notes.db"


@pytest.fixture
def file(path):
    file = SqliteFile(path, NOTES, create=True)
    write(file, "first")
    return file


def write(file, text):
    with file.writing() as connection:
        connection.execute("INSERT INTO notes VALUES (?)", (text,))


def test_closing_leaves_one_private_file_without_deleted_text(path, file):
    path.chmod(0o644)
    other = SqliteFile(path, NOTES, create=False)
    write(other, "second")
    with file.writing() as connection:
        connection.execute("DELETE FROM notes WHERE text = 'first'")
    file.close()
    other.close()
    assert list(path.parent.iterdir()) == [path]
    assert path.stat().st_mode & 0o777 == 0o600
    assert (b"first" in path.read_bytes(), b"second" in path.read_bytes()) == (False, True)


def elsewhere(path, *statements):
    """What another process gets for the last statement."""
    code = (
        "import sqlite3, sys; file = sqlite3.connect(sys.argv[1], isolation_level=None);"
        "print(*[[row[0] for row in file.execute(one)] for one in sys.argv[2:]][-1])"
    )
    command = [sys.executable, "-S", "-c", code, path, *statements]
    return subprocess.check_output(command, text=True).split()


def other_database(path):
    with closing(sqlite3.connect(other := path.with_name("other.db"))) as connection:
        connection.executescript("CREATE TABLE runs AS SELECT zeroblob(50000)")
    return other


ACCIDENTS = {
    "deleted": lambda path: path.unlink(),
    "folder deleted": lambda path: shutil.rmtree(path.parent),
    "log deleted": lambda path: path.with_name("notes.db-wal").unlink(),
    "index deleted": lambda path: path.with_name("notes.db-shm").unlink(),
    "moved": lambda path: path.rename(path.with_name("moved.db")),
    "replaced": lambda path: other_database(path).rename(path),
    "emptied": lambda path: os.truncate(path, 0),
    "cut short": lambda path: os.truncate(path, 4096),
    "log emptied": lambda path: os.truncate(f"{path}-wal", 0),
    "copied over": lambda path: shutil.copyfile(other_database(path), path),
    "overwritten": lambda path: path.write_bytes(b"x" * 50_000),
}


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_after_an_accident_no_write_is_acknowledged(file, path, accident):
    ACCIDENTS[accident](path)
    left = set(path.parent.glob("*"))
    with pytest.raises(StoreUnavailable):
        write(file, "second")
    with ThreadPoolExecutor(1) as new_thread, pytest.raises(StoreUnavailable):
        new_thread.submit(write, file, "third").result()
    with pytest.raises(StoreUnavailable):
        file.check()
    assert set(path.parent.glob("*")) == left


def test_nor_is_one_whose_file_goes_before_the_commit(file, path):
    with pytest.raises(StoreUnavailable, match="deleted"), file.writing():
        path.unlink()


def test_a_moved_file_holds_what_was_acknowledged_and_may_come_back(file, path):
    moved = path.rename(path.with_name("moved.db"))
    with pytest.raises(StoreUnavailable):
        file.check()
    copy = path.with_name("copy.db")
    subprocess.run(["cp", moved, copy], check=True)
    assert elsewhere(copy, "SELECT * FROM notes") == ["first"]
    moved.rename(path)
    file.check()
    write(file, "second")
    assert elsewhere(path, "SELECT * FROM notes") == ["first", "second"]


def test_a_restored_backup_is_not_spoilt_by_the_old_log(file, path):
    elsewhere(path, f"VACUUM INTO '{(backup := path.with_name('backup.db'))}'")
    write(file, "second")
    backup.rename(path)
    with pytest.raises(StoreUnavailable):
        file.check()
    assert path.with_name("notes.db-wal").stat().st_size == 0


def test_the_upkeep_of_another_process_is_no_accident(file, path):
    checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)"
    for _ in range(2):
        write(file, "x" * 100_000)
        elsewhere(path, checkpoint)
        file.check()
        size = path.stat().st_size
        elsewhere(path, "DELETE FROM notes", "VACUUM", checkpoint)
        assert path.stat().st_size < size
        write(file, "kept")
        assert elsewhere(path, "SELECT * FROM notes") == ["kept"]


def test_a_new_log_with_part_of_its_header_is_no_damage(tmp_path):
    path, kind = tmp_path / "file.db", Format("test file", 7, ["CREATE TABLE rows (value);\n"])
    file = SqliteFile(path, kind, create=True)
    with file.reading() as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    path.with_name("file.db-wal").write_bytes(b"\x37")
    with file.writing() as connection:
        connection.execute("INSERT INTO rows VALUES (1)")
    with file.reading() as connection:
        assert connection.execute("SELECT count(*) FROM rows").fetchone()[0] == 1


def test_the_service_refuses_feedback_and_is_not_ready(released_model, tmp_path):
    store = tmp_path / "store.db"
    with (
        service(released_model, "--store", store) as started,
        httpx.Client(base_url=started.url, timeout=60) as client,
    ):

        def statuses():
            return (
                client.post("/feedback", json={"text": "rain", "agent": "travel"}).status_code,
                client.get("/readyz").status_code,
                client.post("/route", json={"text": "rain"}).status_code,
            )

        with full(store, psutil.Process(started.process.pid)):
            assert statuses() == (503, 503, 200)
        assert statuses() == (200, 200, 200)
        for one in tmp_path.iterdir():
            one.unlink()
        assert client.get("/readyz").json() == {"status": "store_unavailable"}
        assert statuses() == (503, 503, 200)
    assert not store.exists()


def test_the_gateway_refuses_async_tasks_and_is_not_ready(tmp_path):
    with gateway(tmp_path, {}) as caller:

        def statuses():
            task = caller.reach(target_agent="absent", mode="async")
            outcome = task.is_success or task.json()["error"]["code"]
            return outcome, caller.get("/readyz").status_code

        assert statuses() == (True, 200)
        (tmp_path / "gateway.db").unlink()
        assert statuses() == ("STORE_UNAVAILABLE", 503)
    assert not (tmp_path / "gateway.db").exists()
