from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def background():
    """Runs a study while the test disturbs it."""
    threads = ThreadPoolExecutor(1)
    yield threads.submit
    threads.shutdown(wait=False)
