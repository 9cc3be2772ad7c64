"""The `weights` commands."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from lowlight_cli.cli.console import counted, say, show
from lowlight_cli.cli.failure import reported_errors
from lowlight_cli.cli.options import Debug
from lowlight_cli.errors import LowlightError, UsageError
from lowlight_cli.weights.bundled import bundled_card, bundled_weights, file_name
from lowlight_cli.weights.resolve import (
    HUB_REPO_VARIABLE,
    as_hub_address,
    configured_repo,
    hub_address,
    local_weights,
    resolve_weights,
    task_of,
)
lazy from lowlight_cli.weights.card import facts
lazy from lowlight_cli.weights.download import download_all
lazy from lowlight_cli.weights.format import load_weights, read_header
lazy from lowlight_cli.weights.upload import upload

_WHOLE_SET = "bundled"
_REPO_DEFAULT = f"Default: ${HUB_REPO_VARIABLE}."

weights = typer.Typer(
    name="weights",
    help="Inspect weights, and share them through the Hugging Face Hub.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@weights.command("list")
def list_bundled(debug: Debug = False) -> None:
    """List the bundled weights."""
    with reported_errors(debug):
        for method, path in bundled_weights().items():
            show(f"{method:9}{task_of(method):9}{path.stat().st_size / 1e6:.1f} MB")
        if repo := configured_repo():
            say(f"note: {HUB_REPO_VARIABLE} is set, so these names resolve in {repo}")


@weights.command()
def info(
    spec: Annotated[
        str, typer.Argument(metavar="WEIGHTS", help="A bundled name, a file, or an hf:// address.")
    ],
    debug: Debug = False,
) -> None:
    """Check a weights file, and show what it is and how it was trained."""
    with reported_errors(debug):
        path = resolve_weights(spec)
        load_weights(path)
        header = read_header(path)
        rows = facts(header) | {"Config": json.dumps(asdict(header.config)), "File": str(path)}
        for label, value in rows.items():
            show(f"{label:14}{value}")


@weights.command()
def pull(
    address: Annotated[
        str | None,
        typer.Argument(
            metavar="ADDRESS", help=f"hf://owner/repo[@revision][/file]. {_REPO_DEFAULT}"
        ),
    ] = None,
    debug: Debug = False,
) -> None:
    """Download a file, or all of a repo's weights, for use offline, and print where they are."""
    with reported_errors(debug):
        paths = download_all((address and hub_address(address)) or _given_or_configured(address))
        for path in paths:
            load_weights(path)
            show(str(path))


@weights.command()
def push(
    spec: Annotated[
        str,
        typer.Argument(
            metavar="WEIGHTS", help=f"A file, a bundled name, or '{_WHOLE_SET}' for all of those."
        ),
    ],
    repo: Annotated[
        str | None, typer.Argument(metavar="REPO", help=f"owner/repo. {_REPO_DEFAULT}")
    ] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Make a new repo public, or push to a public one.")
    ] = False,
    debug: Debug = False,
) -> None:
    """Upload weights with a model card, leaving out folder and photo names."""
    with reported_errors(debug):
        address = _given_or_configured(repo)
        paths = list(bundled_weights().values()) if spec == _WHOLE_SET else [local_weights(spec)]
        if not paths:
            raise LowlightError("this installation has no bundled weights")
        card = bundled_card() if spec == _WHOLE_SET else None
        done = upload(paths, address, public=public, first_card=card)
        visibility = "private" if done.private else "public"
        say(f"Pushed {counted(len(paths), 'model')} to {done.url}, which is {visibility}.")
        for method in done.methods:
            show(f"{address}/{file_name(method)}")


def _given_or_configured(address: str | None) -> str:
    if resolved := as_hub_address(address) if address else configured_repo():
        return resolved
    raise UsageError(f"name a repo, as hf://owner/repo, or set {HUB_REPO_VARIABLE}")
