import pytest

from tests.search.support import Searcher


@pytest.fixture
def search(project):
    return Searcher(project)
