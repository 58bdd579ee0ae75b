from pathlib import Path

import pytest

from support.project import simple
from support.texts import sentences


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def config(project):
    project.write("data/a.bin", sentences(3000))
    return simple(str(project.folder / "data"), vocab_size=500)
