import pytest

from serving.store.database import open_store
from tests.support.servers import postgres


@pytest.fixture(scope="session")
def postgres_store():
    with postgres() as daemon:
        yield open_store(daemon.url, create=True)


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """An empty decision store, in each database."""
    if request.param == "sqlite":
        return open_store(tmp_path / "store.db", create=True)
    store = request.getfixturevalue("postgres_store")
    with store.writing() as connection:
        connection.execute(
            "TRUNCATE decisions, labels, requests, embeddings, minutes, agent_hours, "
            "forgotten, claims, disagreements, agent_vectors"
        )
        connection.execute("UPDATE state SET masked = 0")
    return store
