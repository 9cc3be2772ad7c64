"""Publish weights to a Hub repo, with a model card, in one commit."""

from pathlib import Path
from typing import NamedTuple

from huggingface_hub import CommitOperationAdd, HfApi, ModelInfo

from lowlight_cli.errors import LowlightError, UsageError
from lowlight_cli.weights.anonymous import anonymised
from lowlight_cli.weights.bundled import MODEL_CARD, file_name
from lowlight_cli.weights.card import model_card
from lowlight_cli.weights.format import load_weights
from lowlight_cli.weights.hub import TIMEOUT_SECONDS, parse_address, using_hub


class Upload(NamedTuple):
    url: str
    private: bool
    methods: list[str]


def upload(
    paths: list[Path], address: str, *, public: bool = False, first_card: str | None = None
) -> Upload:
    """Files are named after their method, because a trained file's own name is its folder's.

    `first_card` opens the model card if the repo has none yet.
    """
    uri = parse_address(address)
    if uri.revision or uri.path_in_repo:
        raise UsageError(f"{address}: push takes owner/repo, with no revision or file")
    for path in paths:
        load_weights(path)  # publish nothing that would be refused on arrival
    files = [anonymised(path) for path in paths]
    infos = [info for info, _ in files]
    api = HfApi()
    with using_hub(address):
        url = api.create_repo(uri.id, private=not public, exist_ok=True)
        repo = api.model_info(uri.id, timeout=TIMEOUT_SECONDS)
        if not (repo.private or public):
            raise LowlightError(f"{address} is a public repo; add --public to push to it")
        card = model_card(uri.id, infos, _existing_card(api, repo) or first_card)
        operations = [CommitOperationAdd(file_name(info.method), data) for info, data in files]
        operations.append(CommitOperationAdd(MODEL_CARD, card.encode()))
        api.create_commit(uri.id, operations, commit_message="Upload lowlight weights")
    return Upload(str(url), bool(repo.private), [info.method for info in infos])


def _existing_card(api: HfApi, repo: ModelInfo) -> str | None:
    if all(file.rfilename != MODEL_CARD for file in repo.siblings or []):
        return None
    # By commit, so that the cached branch stays on the weights that are cached with it.
    return Path(api.hf_hub_download(repo.id, MODEL_CARD, revision=repo.sha)).read_text("utf-8")
