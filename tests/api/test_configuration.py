"""Flags, variables and the INI file, and the program's own start and stop."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness.client import eventually
from harness.daemon import BINARY, PATIENCE, ROOT, StartFailed, clean_environment
from harness.wire import Wire, logged

KEY = "a-key;with#odd'characters=in:it"


def run(*arguments, env=None, cwd=None):
    return subprocess.run(
        [BINARY, *map(str, arguments)],
        env=clean_environment() | (env or {}),
        cwd=cwd,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=PATIENCE,
    )


def body_limit(daemon):
    daemon.client.request("PUT", "/v1/collections/c", {"input": "crop"})
    wire = Wire(daemon).begin("POST /v1/collections/c/faces", f"Content-Length: {10**12}")
    return int(re.search(r"\d+", wire.reply().message)[0])


@pytest.fixture
def ini(tmp_path):
    def write(text):
        path = tmp_path / "faced.ini"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture
def complaint(tmp_path):
    """What `serve` says as it refuses to start. It must have made nothing."""

    def serve(*flags, env=None):
        result = run("serve", "--listen", "127.0.0.1:0", *flags, env=env, cwd=tmp_path)
        assert (result.returncode, result.stdout) == (2, "")
        assert not (tmp_path / "data").exists()
        return result.stderr

    return serve


def test_version_help_and_unknown_commands():
    assert re.fullmatch(r"faced \d+\.\d+\.\d+\n", run("--version").stdout)
    assert "serve" in run("--help").stdout
    assert run().returncode == 2
    unknown = run("server")
    assert (unknown.returncode, '"server"' in unknown.stderr) == (2, True)


def test_a_flag_beats_a_variable_beats_the_file_beats_the_default(start, ini):
    file = ("--config", ini("max_body = 1M"))
    variable = {"FACED_MAX_BODY": " 2 MiB\r", "FACED_PORT": "tcp://10.0.0.1:80"}
    assert body_limit(start(env={"FACED_MAX_BODY": ""})) == 64 << 20
    assert body_limit(start(env={"FACED_CONFIG": file[1]})) == 1 << 20
    assert body_limit(start(*file, env=variable)) == 2 << 20
    assert body_limit(start(*file, "--max-body=3000", env=variable)) == 3000


@pytest.mark.parametrize(
    "text",
    [
        f'\ufeffmax_body=5k\r\nadmin_key="{KEY}"\r\n',
        f"# Ours\n[faced]\n\n  max_body\t=  '5 KB'  \n\tadmin_key = \"{KEY}\" ; quoted",
        f"; Ours\nMax-Body: 5120 # bytes\ndatabase =\nADMIN_KEY = {KEY}\n",
        f"# Ours\rmax_body = 5K\rlog_level = INFO\radmin_key = {KEY}\r",
    ],
    ids=["on Windows", "spaced and quoted", "commented", "with CR alone"],
)
def test_the_file_as_people_save_it(start, ini, tmp_path, text):
    (tmp_path / "0/data").mkdir(parents=True)
    (tmp_path / "0/data/admin.key").write_text("not-the-key-that-the-file-sets")
    daemon = start("--config", ini(text))
    daemon.key = daemon.client.key = KEY
    assert body_limit(daemon) == 5120
    assert KEY not in daemon.log


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("threads = 1\nmax_boy = 1M\n", 'line 2: There is no setting "max_boy"'),
        ("threads = two", 'line 1: threads must be a whole number from 0 to 64, not "two"'),
        ("max_body = 1,5M", "max_body must be a size"),
        ("log_level = loud", "error, warning or info"),
        ("threads = 1\nthreads = 2", "line 2: threads is set twice"),
        ("\n\nthreads 1", "line 3: Write each setting as name = value"),
        ("# a\r\n\r\n# b\rthreads 1\r\n", "line 4: Write each"),
        ("log_level = 'a ;b #c' # d", 'not "a ;b #c"'),
        ("log_level = a b#c  ; d", 'not "a b#c"'),
        ('data = "open', "quotes"),
        ("data = " + "x" * 5000, "too long"),
        ("threads = 1".encode("utf-16"), "UTF-16"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_in_the_file_is_named(complaint, ini, text, words):
    assert words in complaint("--config", ini(text))


def test_a_fault_in_a_flag_or_variable_is_named(complaint, tmp_path):
    assert "--max-boy" in complaint("--max-boy", "1M")
    assert "--threads needs a value" in complaint("--threads")
    assert "--data needs a value" in complaint("--data", "")
    assert "--max-connections must be" in complaint("--max-connections", "0")
    assert "FACED_THREADS must be" in complaint(env={"FACED_THREADS": "-1"})
    assert "Too many arguments" in complaint("folder")
    assert "absent.ini: No such file" in complaint("--config", "absent.ini")
    assert "Is a directory" in complaint("--config", tmp_path)


def test_the_admin_key_is_no_flag(complaint):
    said = complaint("--admin-key=secret-secret-secret")
    assert "--admin-key" in said
    assert "secret" not in said


def test_the_help_the_example_and_the_manual_agree():
    lines = re.findall(r"^  --([\w-]+) .*?(?:\(default (.*)\))?$", run("serve", "-h").stdout, re.M)
    defaults = {name.replace("-", "_"): value for name, value in lines} | {"admin_key": ""}
    del defaults["config"]
    example = dict(re.findall(r"^;(\w+) = (.*)", (ROOT / "config/faced.ini").read_text(), re.M))
    assert example.keys() == defaults.keys()
    manual = (ROOT / "docs/reference/settings.md").read_text()
    for name, value in defaults.items():
        assert not value or example[name] == value
        assert (f"| `{name}` | `{value}` |" if value else f"| `{name}` |") in manual


def test_an_address_that_cannot_be_had_is_explained(daemon, start):
    taken = daemon.url.removeprefix("http://")
    for address, words in [(taken, "in use"), ("8080", "HOST:PORT"), ("127.0.0.1:99999", "65535")]:
        with pytest.raises(StartFailed, match=words):
            start("--listen", address)


def test_the_process_is_private_and_takes_all_the_descriptors_it_may(start):
    daemon = start(wrapper=["prlimit", "--nofile=200:"])
    process = Path(f"/proc/{daemon.process.pid}")
    assert "Umask:\t0077" in (process / "status").read_text()
    assert re.search(r"Max open files +(\d+) +\1 ", (process / "limits").read_text())


def test_threads_follow_the_affinity_mask(start):
    daemon = start(wrapper=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
    eventually(lambda: "Threads: 1." in daemon.log)


def test_openblas_keeps_no_threads_of_its_own(start):
    def threads(count):
        daemon = start(env={"OPENBLAS_NUM_THREADS": count})
        return len(os.listdir(f"/proc/{daemon.process.pid}/task"))

    assert threads("2") == threads("1")


def test_few_descriptors_mean_fewer_connections(start):
    daemon = start(wrapper=["prlimit", "--nofile=200"])
    assert "200 open files" in logged(daemon, level="warning")[0]["message"]
    wires = [Wire(daemon) for _ in range(300)]
    wires[-1].begin("GET /v1/collections").reply().expect(200)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly_and_its_port_is_free_again(start, number):
    daemon = start()
    daemon.client.request("GET", "/healthz").expect(200)
    assert (daemon.data / "faced.url").read_text() == daemon.url + "\n"
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        daemon.process.send_signal(ignored)
    daemon.process.send_signal(number)
    assert daemon.process.stdout.read() == ""
    daemon.stop()
    assert not (daemon.data / "faced.url").exists()
    assert start("--listen", daemon.url.removeprefix("http://")).url == daemon.url
