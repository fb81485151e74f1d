"""The product as a user installs it: without constraints.txt, in an environment and a folder of its own.

strace refuses and records every connection, so native code (DuckDB, Typst, the resolver) is covered too.
"""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import psutil
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

pytestmark = pytest.mark.wheel

ROOT = Path(__file__).parents[2]
SCENARIO = (ROOT / "data/scenarios/h100-chat.toml").read_text(encoding="utf-8")
TITLE = "推理框架 日本語 한국어"
STRACE = ["strace", "-D", "-f", "-A", "--seccomp-bpf", "--trace=connect,sendto,sendmsg,sendmmsg"]
UNSET = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "XDG_DATA_HOME")


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def digests(folder, *patterns):
    files = [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).digest() for path in files}


def sources(folder, *names):
    found = digests(folder, *(f"{name}/**/*" for name in names))
    return {name: digest for name, digest in found.items() if "__pycache__" not in name}


class Installed:
    def __init__(self, folder, wheel):
        self.environment, self.home, self.trace = folder / "env", folder / "home", folder / "trace"
        self.home.mkdir()
        output_of(sys.executable, "-m", "venv", self.environment)
        output_of(self.environment / "bin/pip", "install", wheel)
        (self.packages,) = self.environment.glob("lib/python*/site-packages")
        self._contents = self._listing()

    def _listing(self):
        """Our own files by their hash, and the gigabyte of the others by their time."""
        times = {str(path): path.lstat().st_mtime_ns for path in self.environment.rglob("*")}
        return times | digests(self.packages, "advisor/**/*", "probes/**/*")

    def take_changes(self):
        before, self._contents = self._contents, self._listing()
        return sorted({name for name, _ in before.items() ^ self._contents.items()})

    def command(self, program, *arguments, variables=()):
        traced = [*STRACE, "--inject=connect:error=ENETUNREACH", "-o", self.trace]
        clean = ["env", *(f"--unset={name}" for name in UNSET), f"HOME={self.home}", *variables]
        return [*clean, *traced, self.environment / "bin" / program, *arguments]

    def take_network_calls(self):
        """Loopback counts too, since a resolver may listen there."""
        lines = self.trace.read_text(errors="replace").splitlines() if self.trace.exists() else []
        self.trace.unlink(missing_ok=True)
        return [line for line in lines if "sa_family=AF_INET" in line]


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """`build` makes the sdist, and then the wheel from that."""
    output_of(sys.executable, "-m", "build", "--outdir", folder := tmp_path_factory.mktemp("dist"), ROOT)
    return folder


@pytest.fixture(scope="module")
def installation(dist, tmp_path_factory):
    yield Installed(folder := tmp_path_factory.mktemp("installed"), *dist.glob("*.whl"))
    shutil.rmtree(folder)  # a gigabyte


@pytest.fixture
def installed(installation, tmp_path, monkeypatch):
    """After each test, the network was not tried and no installed file has changed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ADVISOR_HOME")
    (tmp_path / "scenario.toml").write_text(re.sub("title = .*", f'title = "{TITLE}"', SCENARIO), "utf-8")
    for name in ("advisor", "probes", "app"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('a file of the working folder was imported')")
    yield installation
    assert (installation.take_network_calls(), installation.take_changes()) == ([], [])


def test_the_trace_refuses_and_records_a_native_connection(installed, app_url):
    code = f"import socket; print(socket.socket().connect_ex(('127.0.0.1', {app_url.rpartition(':')[2]})))"
    assert output_of(*installed.command("python", "-c", code)) != "0\n"
    assert len(installed.take_network_calls()) == 1


def test_the_wheel_holds_the_code_the_data_and_their_licences(dist, installed):
    carried = sources(ROOT, "data", ".streamlit") | digests(ROOT, "app.py")
    expected = sources(ROOT, "advisor", "probes") | {
        f"advisor/{name}": each for name, each in carried.items()
    }
    assert sources(installed.packages, "advisor", "probes") == expected
    names = ZipFile(*dist.glob("*.whl")).namelist()
    assert {name.partition("/")[0] for name in names if ".dist-info/" not in name} == {"advisor", "probes"}
    assert {Path(name).name for name in names if "/licenses/" in name} == {"LICENSE.txt", "data.md"}
    output_of(installed.environment / "bin/pip", "check")


def test_a_git_url_installs_the_same_files(dist, installed, tmp_path):
    shutil.unpack_archive(*dist.glob("*.tar.gz"), tmp_path / "sdist")
    (repository,) = (tmp_path / "sdist").iterdir()
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        output_of("git", *arguments, cwd=repository)
    target, url = tmp_path / "target", f"git+{repository.as_uri()}"
    output_of(installed.environment / "bin/pip", "install", "--no-deps", "--target", target, url)
    assert sources(target, "advisor", "probes") == sources(installed.packages, "advisor", "probes")


def test_recommend_ranks_as_the_checkout_does(installed, example):
    answer = json.loads(output_of(*installed.command("advisor", "recommend", "scenario.toml", "--json")))
    first, expected = answer["workloads"][0]["options"][0], example("h100-chat").workloads[0].options[0]
    assert first["launch_command"] == expected.launch_command
    assert first["tco_usd"]["value"] == pytest.approx(expected.tco_usd.value)
    assert list(installed.home.glob(".local/share/inference-advisor/*.duckdb"))
    assert list(installed.home.glob(".cache/inference-advisor/**/*.nbi"))


def test_a_cache_folder_that_cannot_be_made_does_not_send_the_cache_into_the_package(installed, tmp_path):
    variables = [f"XDG_CACHE_HOME={tmp_path / 'scenario.toml'}"]
    assert "vLLM" in output_of(
        *installed.command("advisor", "recommend", "scenario.toml", variables=variables)
    )


def test_the_memo_embeds_its_fonts(installed):
    output_of(*installed.command("advisor", "memo", "scenario.toml", "-o", "memo.pdf"))
    page = PdfReader("memo.pdf").pages[0]
    assert all(word in page.extract_text() for word in TITLE.split())
    fonts = [font.get_object()["/DescendantFonts"][0] for font in page["/Resources"]["/Font"].values()]
    assert all({"/FontFile2", "/FontFile3"} & font["/FontDescriptor"].keys() for font in fonts)
    names = " ".join(font["/BaseFont"] for font in fonts)
    assert "CJK" in names and "SourceSansPro" in names


def test_a_probes_own_process_starts(installed):
    done = subprocess.run(installed.command("advisor", "probe", "none", "m"), capture_output=True, text=True)
    assert (done.returncode, "endpoint, llama.cpp" in done.stderr) == (2, True), done.stderr


def test_the_app_has_its_data_theme_and_safe_defaults(installed, serve, new_browser):
    server = serve(by=tuple(installed.command("advisor", "ui", "--port")))
    listening = [each for each in psutil.Process(server.pid).net_connections() if each.status == "LISTEN"]
    assert [each.laddr.ip for each in listening] == ["127.0.0.1"]
    tab = new_browser(server.url)()  # which fails the test if a page asks another host, as statistics would
    for page in ("Cost", "Evidence", "Claims", "Probe", "Recommendation"):
        tab.click(page, "link")
        expect(tab.page.get_by_role("heading", level=1)).to_contain_text(page)
    expect(tab.page.get_by_text("on H100").first).to_be_visible()
    tab.click("Memo", "link")
    assert "H100" in PdfReader(tab.download("Download the PDF")).pages[0].extract_text()
    theme = tomllib.loads((ROOT / ".streamlit/config.toml").read_text())["theme"]["light"]
    red, green, blue = bytes.fromhex(theme["primaryColor"][1:])
    tab.page.mouse.move(0, 0)
    tab.reload()
    button = tab.page.get_by_role("button", name="Download the PDF")
    expect(button).to_have_css("background-color", f"rgb({red}, {green}, {blue})")
    assert {each.name for each in installed.home.iterdir()} <= {".cache", ".local"}
