import pytest

from support.build import Build, run


@pytest.fixture(scope="session")
def installed(build, tmp_path_factory):
    """The build, installed in one place and then moved to another."""
    folder = tmp_path_factory.mktemp("install")
    run(["cmake", "--install", build.root, "--prefix", folder / "first"])
    return Build((folder / "first").rename(folder / "moved"))
