import pytest
from hypothesis import HealthCheck, settings

import fastact
from fastact._binding import core as _core

settings.register_profile(
    "fastact",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    # The fixtures choose an instruction set, which holds for every example of a test.
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("fastact")


@pytest.fixture
def use_isa():
    """Switches the instruction set until the test ends."""
    before = fastact.info()["isa"]
    yield _core.use_isa
    _core.use_isa(before)


@pytest.fixture(params=_core.supported_isas())
def isa(request, use_isa):
    use_isa(request.param)
    return request.param


@pytest.fixture(params=[*_core.supported_isas(), "reference"])
def fa(request, use_isa):
    """fastact on each instruction set, and then its reference."""
    if request.param == "reference":
        return fastact.reference
    use_isa(request.param)
    return fastact


@pytest.fixture(params=["compiled", "reference"])
def api(request):
    """fastact and its reference, for behaviour that no kernel takes part in."""
    return fastact.reference if request.param == "reference" else fastact


@pytest.fixture
def set_threads():
    """Sets the thread count until the test ends."""
    before = fastact.get_num_threads()
    yield fastact.set_num_threads
    fastact.set_num_threads(before)


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.fixture
def xr():
    return pytest.importorskip("xarray")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def pyplot():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")


CONTAINERS = {
    "numpy.ma": "asarray",
    "pandas": "Series",
    "xarray": "DataArray",
    "dask.array": "asarray",
}


@pytest.fixture(params=CONTAINERS)
def contain(request):
    """Puts a vector in each library's container."""
    return getattr(pytest.importorskip(request.param), CONTAINERS[request.param])
