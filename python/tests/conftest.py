import os
from pathlib import Path

import pytest
import tracelith

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def training():
    return ROOT / "examples" / "training"


@pytest.fixture(scope="session")
def corpus():
    folder = Path(os.environ.get("TRACELITH_CORPUS", ROOT.parent / "shared" / "corpus"))
    if not folder.is_dir():
        pytest.skip("there is no corpus of real traces; set TRACELITH_CORPUS")
    return folder


@pytest.fixture
def trace(training):
    with tracelith.open(training) as opened:
        yield opened
