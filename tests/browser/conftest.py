import pytest
from harness.daemon import Daemon
from harness.drawing import gallery
from page import Page, launch


@pytest.fixture(scope="session")
def camera_file(tmp_path_factory):
    return tmp_path_factory.mktemp("camera") / "frames.y4m"


@pytest.fixture(scope="session")
def driver(camera_file):
    with launch(camera_file) as browser:
        yield browser


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon")) as running:
        yield running


@pytest.fixture
def client(daemon):
    """The admin's, on a daemon with no collections, keys or receivers."""
    client = daemon.client
    yield client
    for collection in client.pages("/v1/collections", "collections"):
        client.collection(collection["name"]).request("DELETE").expect(204)
    for kind in ("keys", "receivers"):
        for each in client.pages(f"/v1/{kind}", kind):
            client.request("DELETE", f"/v1/{kind}/{each['id']}").expect(204)


@pytest.fixture
def staff(client):
    """Twelve drawn people with three crops each."""
    collection = client.create("staff", input="crop")
    collection.enrol_all(gallery(12, 3))
    collection.settle()
    return collection


@pytest.fixture
def page(driver, client):
    """Fails the test if the browser complained of anything."""
    page = Page(driver)
    page.resize("desktop")
    yield page
    page.leave()
    assert page.complaints() == []


@pytest.fixture
def film(page, camera_file):
    """Puts a picture in front of the fake camera, for the next time that it starts."""

    def show(picture):
        luma, *chroma = picture.convert("YCbCr").split()
        planes = luma.tobytes() + b"".join(plane.reduce(2).tobytes() for plane in chroma)
        header = f"YUV4MPEG2 W{picture.width} H{picture.height} F5:1 Ip A1:1 C420jpeg\nFRAME\n"
        camera_file.write_bytes(header.encode() + planes)
        page.permit_camera("granted")

    return show


@pytest.fixture
def save(tmp_path):
    """Writes a file for the browser to send, and gives its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    return write
