"""`advisor ui`."""

import os
from typing import Annotated

import typer

from advisor.cli.common import input_errors_reported

EVERY_ADDRESS = ("0.0.0.0", "::")
HOST_NAME_HELP = "A name by which visitors reach the app, or its proxy. It can be repeated."
ALLOW_HELP = "What visitors may do as well: hardware, engines, endpoints, paths, hub, evidence, remove."

commands = typer.Typer()


@commands.command()
def ui(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free from 8501.")
    ] = None,
    address: Annotated[str | None, typer.Option(help="Listen here instead of on 127.0.0.1.")] = None,
    host_name: Annotated[list[str] | None, typer.Option(metavar="NAME", help=HOST_NAME_HELP)] = None,
    shared: Annotated[bool, typer.Option("--shared", help="Treat everyone as a visitor.")] = False,
    allow: Annotated[list[str] | None, typer.Option(metavar="RIGHT,...", help=ALLOW_HELP)] = None,
) -> None:
    """Serve the app on 127.0.0.1, or to a team."""
    from streamlit.web.cli import main as streamlit

    from advisor.catalog.files import DATA_DIR
    from advisor.domain.base import faults_in
    from advisor.services import server_start, sharing

    if address in EVERY_ADDRESS and not host_name:
        raise typer.BadParameter(f"--address {address} needs a --host-name by which visitors reach it")
    with input_errors_reported():
        if allow:
            with faults_in("--allow"):
                os.environ[sharing.ALLOW_VARIABLE] = ",".join(sharing.rights_named(",".join(allow)))
        sharing.allowed_rights()  # a misspelt variable is refused now, and not on each visit
    if shared:
        os.environ[sharing.SHARED_VARIABLE] = "1"
    sharing.skip_address_lookup()
    server_start.keep_memory_low()
    server_start.warm_up()
    names = [*(host_name or ()), *([address] if address and address not in EVERY_ADDRESS else [])]
    options = [("server.port", port), ("server.address", address), ("server.headless", shared or bool(names))]
    if names:
        options += [("server.allowedHosts", name) for name in (*names, "127.0.0.1", "localhost")]
        # For a proxy that puts its own Host in place of the visitor's.
        options += [("server.corsAllowedOrigins", f"https://{name}") for name in host_name or ()]
        options += [("browser.serverAddress", names[0])]
    # Streamlit reads the .streamlit folder beside the script, which holds the safe defaults.
    streamlit(["run", str(DATA_DIR.parent / "app.py"), *(f"--{key}={each}" for key, each in options if each)])
