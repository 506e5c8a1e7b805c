"""HTTPS, and which web pages may call the daemon."""

import http.client
import ssl
import subprocess

import pytest
from harness.daemon import Daemon, StartFailed
from harness.drawing import face
from harness.wire import Wire

APP = "https://app.example.com"
REFUSED = (403, "origin_not_allowed")


def make_certificate(folder):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    names = ["-subj", "/CN=faced", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
    return certificate, key


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    certificate, key = make_certificate(folder)
    flags = ["--tls-certificate", certificate, "--tls-key", key, "--max-body", "1M"]
    with Daemon(folder, *flags) as daemon:
        daemon.certificate = certificate
        yield daemon


def connect_securely(daemon, newest=ssl.TLSVersion.MAXIMUM_SUPPORTED):
    context = ssl.create_default_context(cafile=daemon.certificate)
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    context.maximum_version = newest
    wire = Wire(daemon)
    wire.socket = context.wrap_socket(wire.socket, server_hostname="127.0.0.1")
    return wire


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_the_api_works_over_tls(secure, version):
    assert secure.url.startswith("https://")
    wire, path = connect_securely(secure, version), f"/v1/collections/c{version.value}"
    wire.begin(f"PUT {path}?input=crop").reply().expect(201)
    wire.post(f"{path}/faces?identity=alice", face(1).ljust(500_000, b"\0")).reply().expect(201)
    assert wire.post(f"{path}/faces", bytes(16 << 20)).reply().refusal == (413, "body_too_large")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_old_tls_and_plain_http_are_not_served(secure):
    with pytest.raises((ssl.SSLError, ConnectionError)):
        connect_securely(secure, ssl.TLSVersion.TLSv1_1)
    with pytest.raises((http.client.HTTPException, ConnectionError)):
        Wire(secure).begin("GET /healthz").reply()
    connect_securely(secure).begin("GET /healthz").reply().expect(200)


def test_a_handshake_has_a_deadline(start, tmp_path):
    certificate, key = make_certificate(tmp_path)
    daemon = start("--tls-certificate", certificate, "--tls-key", key, "--request-seconds", 1)
    assert Wire(daemon).send(b"\x16\x03\x01").closed(30)


def test_unusable_tls_files_stop_the_start(start, secure, tmp_path):
    certificate, key = make_certificate(tmp_path)
    cases = {
        "needs both": ["--tls-key", key],
        "No such file": ["--tls-certificate", certificate, "--tls-key", tmp_path / "absent"],
        "PEM certificate": ["--tls-certificate", key, "--tls-key", certificate],
        "its own PEM key": ["--tls-certificate", secure.certificate, "--tls-key", key],
    }
    for words, flags in cases.items():
        with pytest.raises(StartFailed, match=words):
            start(*flags)


def call(daemon, origin, method="GET", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return daemon.client.request(method, "/v1/collections", headers={"Origin": origin} | headers)


def preflight(daemon, origin):
    headers = {
        "Origin": origin,
        "Access-Control-Request-Method": "DELETE",
        "Access-Control-Request-Headers": "authorization, x-api-key",
    }
    return daemon.client.with_key(None).request("OPTIONS", "/v1/keys/1", headers=headers)


@pytest.mark.parametrize("origin", [APP, "null", "http://127.0.0.1", "http://127.0.0.1:1"])
def test_other_origins_are_refused_even_with_a_key(daemon, origin):
    for reply in (call(daemon, origin), preflight(daemon, origin)):
        assert reply.refusal == REFUSED
        assert "Access-Control-Allow-Origin" not in reply.headers


def test_the_daemons_own_pages_pass_also_behind_a_proxy(daemon):
    call(daemon, daemon.url).expect(200)
    call(daemon, APP, Host="app.example.com:443").expect(200)
    call(daemon, APP, X_Forwarded_Host="app.example.com, inner").expect(200)
    call(daemon, APP, Sec_Fetch_Site="same-origin").expect(200)
    assert call(daemon, daemon.url, Sec_Fetch_Site="cross-site").refusal == REFUSED


def test_a_listed_origin_may_call_and_read_errors(start):
    daemon = start("--allowed-origins", "http://localhost:3000, HTTPS://App.example.com/")
    asked = preflight(daemon, APP)
    asked.expect(204)
    assert asked.headers["Access-Control-Allow-Headers"] == "authorization, x-api-key"
    assert "DELETE" in asked.headers["Access-Control-Allow-Methods"]
    replies = [asked, call(daemon, APP), call(daemon, APP, Authorization="none")]
    assert [reply.status for reply in replies] == [204, 200, 401]
    assert {reply.headers["Access-Control-Allow-Origin"] for reply in replies} == {APP}
    for near in (f"{APP}.example.org", f"{APP}:8443", "http://app.example.com", APP[:-1]):
        assert call(daemon, near).refusal == REFUSED


def test_a_star_allows_every_origin(start):
    reply = call(start("--allowed-origins", "*"), APP)
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (200, APP)


@pytest.mark.parametrize("entry", ["app.example.com", f"{APP}/page", "https://*.example.com"])
def test_an_entry_that_could_never_match_stops_the_start(start, entry):
    with pytest.raises(StartFailed, match="allowed_origins"):
        start("--allowed-origins", entry)
