import pytest

from etabli.core.disk import data_folder
from etabli.core.pages import daemon
from etabli.core.pages.host import stop_local_server
from tests.pages.support import PATIENCE_SECONDS, at_home, chromium, publisher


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


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Open a link in a browser profile of its own. With `paused`, its timers wait for `tab.clock`."""

    def visit(url, *, paused=False, **options):
        context = browser.new_context(**options)
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        if paused:
            context.clock.install(time=0)
            context.clock.pause_at(3600)
        tab = context.new_page()
        tab.goto(url)
        return tab

    yield visit
    for context in browser.contexts:
        context.close()
