import os

import pytest
from hypothesis import HealthCheck, settings

from support.project import Project

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
os.environ["TOKENIZERS_PARALLELISM"] = "false"  # The suite is parallel already.


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A project in the working directory, for runs within this process."""
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)
