"""What a really started server does, by either command. Every request goes to it, on 127.0.0.1."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiohttp
import psutil
import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

pytestmark = pytest.mark.browser
TRACE_PATH = Path(__file__).parents[1] / "fixtures" / "traces" / "azure.csv"
OWN_SETTINGS = """
[theme]
baseRadius = "none"
[browser]
gatherUsageStats = true
[server]
allowedHosts = ["*"]
"""
SHARED = "This app is shared"


async def _session(url, headers):
    async with (
        aiohttp.ClientSession() as client,
        client.ws_connect(f"{url}/_stcore/stream", headers=headers) as socket,
    ):
        await socket.send_bytes(BackMsg(rerun_script={"page_name": "probe"}).SerializeToString())
        messages = []
        while not (messages and messages[-1].HasField("script_finished")):
            messages.append(ForwardMsg.FromString(await socket.receive_bytes(timeout=120)))
        return messages


def probe_page(server, **headers):
    """The messages of a session that opens it. Playwright may hold this thread's event loop."""
    with ThreadPoolExecutor(1) as pool:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return pool.submit(asyncio.run, _session(server.url, named)).result()


def assert_no_session(server, host):
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        probe_page(server, Host=host)


@pytest.mark.parametrize("launcher", ["advisor", "streamlit"])
def test_the_app_is_private_whatever_the_folder_and_the_users_own_settings(serve, tmp_path, launcher):
    (user := tmp_path / "user" / ".streamlit").mkdir(parents=True)
    (user / "config.toml").write_text(OWN_SETTINGS)
    server = serve(by=launcher, HOME=str(user.parent))
    sockets = psutil.Process(server.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
    assert_no_session(server, "other.example")
    messages = probe_page(server)
    session = next(each.new_session for each in messages if each.HasField("new_session"))
    assert (session.custom_theme.base_radius, session.config.gather_usage_stats) == ("none", False)
    assert "Run the probe" in str(messages) and SHARED not in str(messages)
    through_a_proxy = str(probe_page(server, X_Forwarded_For="127.0.0.1"))
    assert SHARED in through_a_proxy and "Run the probe" not in through_a_proxy


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        (["--host-name", "advisor.example", "--allow", "hardware"], {}),
        (
            [],
            {
                "by": "streamlit",
                "STREAMLIT_SERVER_ALLOWED_HOSTS": "advisor.example 127.0.0.1",
                "ADVISOR_ALLOW": "hardware",
            },
        ),
    ],
)
def test_a_host_name_lets_the_team_in_as_visitors(serve, options, settings):
    server = serve(*options, **settings)
    assert_no_session(server, "other.example")
    for headers in ({"Host": "advisor.example"}, {}):
        page = str(probe_page(server, **headers))
        assert SHARED in page and "Measure memory bandwidth" in page and "Run the probe" not in page


def test_a_visitor_does_the_main_job_and_removes_only_their_own_scenario(serve, new_browser, tmp_path):
    server = serve("--shared")
    ann = new_browser(server.url)()
    ann.pick("Load given as", "A trace")
    ann.upload("mine.csv", TRACE_PATH.read_bytes())
    expect(ann.field("Trace file")).not_to_be_empty()
    assert str(tmp_path) not in ann.field("Trace file").input_value()
    ann.click("Save the scenario")
    ann.click("Save")

    bob = new_browser(server.url)()
    bob.click("Save the scenario")
    expect(bob.page.get_by_text("Someone else has saved a scenario under this name")).to_be_visible()
    bob.page.keyboard.press("Escape")
    bob.click("Saved scenarios")
    expect(bob.page.get_by_role("dialog").get_by_role("button", name="Remove").first).to_be_disabled()
    bob.click("Open")
    bob.click("Memo", "link")
    assert "mine.csv" in bob.download("Download as Markdown").read_text(encoding="utf-8")

    ann.reload()
    ann.click("Saved scenarios")
    ann.page.get_by_role("dialog").get_by_role("button", name="Remove").first.click()
    ann.click("Remove it for good")
    ann.click("Saved scenarios")
    expect(ann.page.get_by_text("You have saved none yet.")).to_be_visible()
