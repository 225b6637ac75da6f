import pytest

from etabli.core.disk import data_folder
from etabli.core.pages import daemon
from etabli.core.pages.host import stop_local_server
from tests.pages.support import at_home, publisher


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory):
    """One server for most tests, since each has a project, and so pages, of its own."""
    home = tmp_path_factory.mktemp("server-home")
    with at_home(home):
        daemon.start(None)
        folder = data_folder("pages")
    yield folder
    with at_home(home):
        stop_local_server()


@pytest.fixture
def host(shared_server, project):
    (data_folder() / "pages").symlink_to(shared_server)
    return publisher(project).host


@pytest.fixture
def own_host(project):
    """For a test that starts, stops or kills its server."""
    yield publisher(project).host
    stop_local_server()
