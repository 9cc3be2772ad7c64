"""Fetch weights from the Hub into its cache, and use the cache when the Hub is out of reach."""

import glob
import re
from collections.abc import Callable, Collection
from pathlib import Path

from huggingface_hub import (
    HfUri,
    errors,
    get_cached_repo_tree,
    model_info,
    snapshot_download,
    try_to_load_from_cache,
)

from lowlight_cli.errors import LowlightError
from lowlight_cli.weights.bundled import SUFFIX
from lowlight_cli.weights.hub import HUB_FAILURES, TIMEOUT_SECONDS, parse_address, using_hub

_UPDATE_CHECK_SECONDS = 2
_LARGEST_DOWNLOAD = 500_000_000
_COMMIT_HASH = re.compile("[0-9a-f]{40}")
_NAMES_SHOWN = 10

_Choice = Callable[[list[str]], list[str]]


def download_one(address: str, default_name: str | None = None) -> Path:
    """The file that the address names, or the repo's only one, or else `default_name`."""

    def choose(names: list[str]) -> list[str]:
        if len(names) == 1:
            return names
        if default_name in names:
            return [default_name]
        raise LowlightError(f"{address}: add /FILE, one of {_listed(names)}")

    return _download(address, choose)[0]


def download_all(address: str) -> list[Path]:
    """The file that the address names, or every weights file in the repo."""
    return _download(address, list)


def _download(address: str, choose: _Choice) -> list[Path]:
    uri = parse_address(address)
    if uri.path_in_repo and not uri.path_in_repo.endswith(SUFFIX):
        raise LowlightError(f"{address}: only {SUFFIX} files are loaded, never a pickle")
    with using_hub(address):
        cache = _cached_files(uri)
        cached = _chosen_from_cache(uri, cache, choose)
        if cached and _COMMIT_HASH.fullmatch(uri.revision or ""):
            return cached
        try:
            sizes = _remote_sizes(uri, _UPDATE_CHECK_SECONDS if cached else TIMEOUT_SECONDS)
        except HUB_FAILURES:
            if cached:
                return cached
            raise
        chosen = choose(_candidates(uri, sizes))
        # The cache follows a branch as a whole, so what was usable offline must move with it.
        needed = {*chosen, *(name for name in sizes if cache.get(name))}
        if (size := sum(sizes[name] for name in needed)) > _LARGEST_DOWNLOAD:
            raise LowlightError(f"{address}: not a lowlight model ({size / 1e6:.0f} MB)")
        patterns = [glob.escape(name) for name in needed]
        folder = snapshot_download(uri.id, revision=uri.revision, allow_patterns=patterns)
    return [Path(folder, name) for name in chosen]


def _remote_sizes(uri: HfUri, timeout: float) -> dict[str, int]:
    # Unlike a download, this call gives up at once when there is no network.
    info = model_info(uri.id, revision=uri.revision, files_metadata=True, timeout=timeout)
    return {file.rfilename: file.size or 0 for file in info.siblings or []}


def _cached_files(uri: HfUri) -> dict[str, Path | None]:
    """Every weights file that the repo had when last seen, with its copy if there is one."""
    try:
        tree = get_cached_repo_tree(uri.id, revision=uri.revision)
    except errors.CachedRepoTreeNotFoundError:
        return {}
    copies = {
        file.path: try_to_load_from_cache(uri.id, file.path, revision=uri.revision)
        for file in tree
        if file.path.endswith(SUFFIX)
    }
    return {name: Path(copy) if isinstance(copy, str) else None for name, copy in copies.items()}


def _chosen_from_cache(uri: HfUri, cache: dict[str, Path | None], choose: _Choice) -> list[Path]:
    """All of the chosen files, or none."""
    try:
        chosen = choose(_candidates(uri, cache))
    except LowlightError:
        return []
    copies = [copy for name in chosen if (copy := cache[name])]
    return copies if len(copies) == len(chosen) else []


def _candidates(uri: HfUri, names: Collection[str]) -> list[str]:
    weights = sorted(name for name in names if name.endswith(SUFFIX))
    if not weights:
        raise LowlightError(f"{uri.id}: not a lowlight model (no {SUFFIX} file)")
    if not uri.path_in_repo:
        return weights
    if uri.path_in_repo not in weights:
        raise LowlightError(f"{uri.id} has no {uri.path_in_repo}; it has {_listed(weights)}")
    return [uri.path_in_repo]


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
