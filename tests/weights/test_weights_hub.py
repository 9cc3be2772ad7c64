"""The real Hub client against a stand-in server."""

import threading

import pytest
import torch
from safetensors.torch import load, load_file, save
from stand_in_hub import TOKEN, StandInHub
from typer.testing import CliRunner

from lowlight_cli.cli.app import app
from lowlight_cli.errors import LowlightError
from lowlight_cli.weights.format import read_header
from lowlight_cli.weights.resolve import load_for, resolve_weights


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with StandInHub() as server, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        patch.setenv("HF_ENDPOINT", server.url)
        patch.setenv("HF_HOME", str(tmp_path_factory.mktemp("hub-home")))
        patch.setenv("HF_HUB_DISABLE_XET", "1")
        patch.setenv("no_proxy", "127.0.0.1")
        # It may be set to mean "for ever", and httpcore2 overflows past 24 days.
        patch.delenv("HF_HUB_ETAG_TIMEOUT", raising=False)
        from huggingface_hub import constants

        assert server.url == constants.ENDPOINT, "the client reads HF_ENDPOINT at its first import"
        yield server
        server.shutdown()


@pytest.fixture
def hub(server, tmp_path, monkeypatch):
    server.reset()
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    return server


@pytest.fixture
def two_models(hub, bundled_set):
    files = {path.name: path.read_bytes() for path in bundled_set.glob("*.safetensors")}
    hub.add("ann/set", files)
    return files


def weights(*arguments, status=0):
    result = CliRunner().invoke(app, ["weights", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_a_branch_is_followed_and_a_tag_or_commit_is_not(hub):
    first = hub.add("ann/cam", {"sub/a [1].safetensors": b"first"})
    hub.repos["ann/cam"].refs["v1"] = first
    assert resolve_weights("hf://ann/cam").read_bytes() == b"first"
    hub.add("ann/cam", {"sub/a [1].safetensors": b"second"})
    assert resolve_weights("hf://ann/cam").read_bytes() == b"second"
    assert resolve_weights("hf://ann/cam@v1/sub/a [1].safetensors").read_bytes() == b"first"
    hub.received.clear()
    assert resolve_weights(f"hf://ann/cam@{first}").read_bytes() == b"first"
    assert not hub.received


def test_the_task_chooses_among_a_repos_files(two_models):
    assert load_for("hf://ann/set", "enhance")[0].config.method == "denet"
    assert load_for("hf://ann/set", "denoise")[0].config.method == "n2n-eq+"


@pytest.mark.parametrize("offline_mode", [False, True])
def test_only_what_was_downloaded_works_offline(hub, two_models, monkeypatch, offline_mode):
    path = resolve_weights("hf://ann/set", "denet")
    hub.reachable = offline_mode
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", offline_mode)
    assert resolve_weights("hf://ann/set", "denet") == path
    with pytest.raises(LowlightError, match="HF_HUB_OFFLINE" if offline_mode else "cannot reach"):
        resolve_weights("hf://ann/set", "n2n-eq+")


def test_a_cached_file_stays_usable_when_another_is_fetched_from_a_later_commit(hub):
    hub.add("ann/cam", {"a.safetensors": b"a"})
    resolve_weights("hf://ann/cam/a.safetensors")
    hub.add("ann/cam", {"b.safetensors": b"b"})
    resolve_weights("hf://ann/cam/b.safetensors")
    hub.reachable = False
    assert resolve_weights("hf://ann/cam/a.safetensors").read_bytes() == b"a"


def test_method_names_resolve_in_the_configured_repo(hub, two_models, monkeypatch, tmp_path):
    monkeypatch.setenv("LOWLIGHT_HUB_REPO", "ann/set")
    pulled = weights("pull").stdout.splitlines()
    hub.reachable = False
    assert [str(resolve_weights(method)) for method in ("denet", "n2n-eq+")] == pulled
    assert resolve_weights("denet").is_relative_to(tmp_path / "cache")


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("hf://ann", 2, "expected hf://owner/repo"),
        ("hf://datasets/ann/set", 2, "expected hf://owner/repo"),
        ("hf://ann/nothing", 1, "no such repo"),
        ("hf://ann/set@v9", 1, "no such branch"),
        ("hf://ann/set/r2r.safetensors", 1, "it has denet.safetensors"),
        ("hf://ann/set", 1, "add /FILE"),
        ("hf://ann/pickles", 1, "no .safetensors file"),
        ("hf://ann/pickles/model.pt", 1, "never a pickle"),
        ("hf://ann/foreign", 1, "not a lowlight model"),
    ],
)
def test_a_bad_address_gets_one_line(hub, two_models, address, status, cause):
    hub.add("ann/pickles", {"model.pt": b"pickle"})
    hub.add("ann/foreign", {"model.safetensors": save({"weight": torch.ones(1)})})
    [line] = weights("info", address, status=status).output.splitlines()
    assert cause in line


def test_a_huge_file_is_refused_before_it_is_downloaded(hub, two_models, monkeypatch):
    monkeypatch.setattr("lowlight_cli.weights.download._LARGEST_DOWNLOAD", 1000)
    assert "not a lowlight model" in weights("pull", "ann/set", status=1).output
    assert not any(b"/resolve/" in request for request in hub.received)


def test_a_push_is_private_comes_back_whole_and_names_nothing(hub, bundled_set, weights_file):
    recipe = {
        "steps": 300,
        "size": "compact",
        "images": "/home/ann/wedding",
        "folder": "wedding",
        "scores": {"wedding": 31.0},
        "wedding_01.jpg": 30.5,
    }
    path = weights_file("wedding-n2v.safetensors", "n2v", recipe, "LOL, CC BY. Tuned on wedding/.")
    address = weights("push", path, "ann/cam").stdout.strip()

    repo = hub.repos["ann/cam"]
    assert repo.private
    assert not any(b"wedding" in sent for sent in [*hub.received, *repo.files.values()])
    assert address.encode() in repo.files["README.md"]
    torch.testing.assert_close(load(repo.files["n2v.safetensors"]), load_file(path), rtol=0, atol=0)
    info = read_header(resolve_weights(address))
    assert info.recipe == {"steps": 300, "size": "compact"}
    assert info.credit.startswith("LOL, CC BY.")


def test_the_bundled_set_is_pushed_as_it_is(hub, bundled_set):
    weights("push", "bundled", "hf://ann/all", "--public")
    repo = hub.repos["ann/all"]
    assert not repo.private
    assert set(repo.files) == {path.name for path in bundled_set.iterdir()}
    assert repo.files["denet.safetensors"] == (bundled_set / "denet.safetensors").read_bytes()
    assert b"# The shipped card" in repo.files["README.md"]


def test_pushing_again_keeps_the_rest_of_the_card(hub, bundled_set, weights_file):
    hub.add("ann/cam", {"README.md": b"Ann's own words."}, private=True)
    for method, steps in [("n2v", 111), ("r2r", 222), ("n2v", 333)]:
        weights("push", weights_file(method=method, recipe={"steps": steps}), "ann/cam")
    card = hub.repos["ann/cam"].files["README.md"].decode()
    assert all(text in card for text in ("Ann's own words.", ": 222", ": 333"))
    assert ": 111" not in card


def test_a_public_repo_is_pushed_to_only_when_asked(hub, two_models):
    assert "--public" in weights("push", "denet", "ann/set", status=1).output
    assert hub.repos["ann/set"].files == two_models
    assert not hub.large_files


def test_a_push_without_a_valid_token_says_how_to_log_in(hub, bundled_set, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    [line] = weights("push", "denet", "ann/cam", status=1).output.splitlines()
    assert "hf auth login" in line


def test_a_broken_file_is_not_pushed(hub, weights_file):
    path = weights_file()
    path.write_bytes(path.read_bytes()[:-1])
    assert "truncated" in weights("push", path, "ann/cam", status=1).output
    assert not hub.received
