import pytest

# Those of a Raspberry Pi 4 and 5. Only the second has dot products.
PROCESSORS = "cortex-a72", "cortex-a76"


# A group keeps to one worker, which then starts its daemons once.
@pytest.fixture(
    scope="session",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in PROCESSORS],
)
def processor(request):
    return request.param
