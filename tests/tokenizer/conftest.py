import pytest

from support.project import Project
from support.zoo import train_zoo


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    return train_zoo(Project(tmp_path_factory.mktemp("zoo")))
