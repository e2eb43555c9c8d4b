import os
from pathlib import Path

import hypothesis
import pytest

import potentia
from potentia.cli import main

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    phases=[hypothesis.Phase.generate],  # shrinking would run hundreds of simulations
    max_examples=int(os.environ.get("POTENTIA_EXAMPLES", 25)),
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def vowels():
    return potentia.japanese_vowels()


@pytest.fixture(scope="session")
def model(vowels):
    return potentia.train(vowels[0])


@pytest.fixture(scope="session")
def few(vowels):
    """A dozen test utterances from all speakers."""
    test = vowels[1]
    return potentia.Dataset(test.sequences[::31], test.labels[::31])


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets that are too large, or not free, to bundle."""
    folder = Path(os.environ.get("POTENTIA_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir() and not os.environ.get("CI"):
        pytest.skip("set POTENTIA_DATA to a folder with the public data sets")
    return folder


@pytest.fixture
def cli(capsys):
    def run(*words):
        status = main([str(word) for word in words])
        return (status, *capsys.readouterr())

    return run
