import pytest
from installed import is_missing, library_of, require


@pytest.fixture
def store(tmp_path, monkeypatch):
    """A path for a new store, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path / "store.zarr"


class Unimportable(pytest.Module):
    """Stands for the tests of a library that is not installed."""

    def collect(self):
        library = library_of(self.path)
        return [pytest.Function.from_parent(self, name=library, callobj=lambda: require(library))]

    def setup(self):
        pass

    def _getobj(self):
        return None


def pytest_pycollect_makemodule(module_path, parent):
    if is_missing(library_of(module_path)):
        return Unimportable.from_parent(parent, path=module_path)
    return None
