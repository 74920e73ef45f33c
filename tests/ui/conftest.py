import pytest


@pytest.fixture
def notebook(opened):
    """The test module's own `opened` notebook, emptied."""
    opened.clear()
    opened.errors.clear()
    yield opened
    assert not [error for error in opened.errors if "blob:" in error]
