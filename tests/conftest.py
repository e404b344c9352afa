import pytest

from kubewright.trust import Trust


@pytest.fixture(scope="session")
def trust():
    return Trust.completed({}, {})
