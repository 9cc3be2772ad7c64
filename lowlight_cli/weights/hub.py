"""What downloads and uploads share: Hub addresses, and the Hub's failures in one line."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
from huggingface_hub import HfUri, errors, parse_hf_uri
from huggingface_hub.utils import disable_progress_bars

from lowlight_cli.errors import LowlightError, UsageError

TIMEOUT_SECONDS = 20
HUB_FAILURES = (httpx2.HTTPError, OSError, ValueError)

_LOG_IN = "log in with `hf auth login`, or set HF_TOKEN"
_CAUSES = {  # subclasses before their parents
    errors.OfflineModeIsEnabled: "this needs the Hub, and HF_HUB_OFFLINE is set",
    errors.GatedRepoError: f"the repo is gated: ask for access on its page, then {_LOG_IN}",
    errors.RevisionNotFoundError: "no such branch, tag or commit",
    errors.RepositoryNotFoundError: f"no such repo, or no access to it: {_LOG_IN}",
    errors.LocalEntryNotFoundError: "the Hub did not deliver it, and it is not in the cache",
    httpx2.TransportError: "cannot reach the Hub; check the connection",
}


def parse_address(address: str) -> HfUri:
    malformed = UsageError(f"{address}: expected hf://owner/repo[@revision][/file]")
    try:
        uri = parse_hf_uri(address)
    except ValueError as error:
        raise malformed from error
    if uri.type != "model":
        raise malformed
    return uri


@contextmanager
def using_hub(address: str) -> Iterator[None]:
    try:
        # The files are small, and the client draws its bars even into logs, for cached files.
        with disable_progress_bars():
            yield
    except (*HUB_FAILURES, RuntimeError) as error:  # a failed transfer is a RuntimeError
        raise LowlightError(f"{address}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    for kind, cause in _CAUSES.items():
        if isinstance(error, kind):
            return cause
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        if status in (401, 403):
            return f"the Hub refused access (HTTP {status}): {_LOG_IN}; pushing needs write access"
        return f"the Hub answered HTTP {status} {error.response.reason_phrase}"
    return str(error).strip().partition("\n")[0]
