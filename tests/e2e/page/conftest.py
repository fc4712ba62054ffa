import pytest

from tests.e2e.page.site import Site


@pytest.fixture
def site(bed):
    site = Site(bed).start()
    yield site
    log = site.log.read_text()
    assert "Traceback" not in log and "unexpected" not in log, log
