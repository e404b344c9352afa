import pytest

from kubewright.trust import Trust


@pytest.fixture(scope="package")
def trust():
    return Trust.completed({}, {})
