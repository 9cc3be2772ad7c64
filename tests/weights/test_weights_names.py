import pytest
from typer.testing import CliRunner

from lowlight_cli.cli.app import app
from lowlight_cli.errors import UsageError
from lowlight_cli.weights.resolve import load_for, resolve_weights


def test_a_method_name_is_its_bundled_file(bundled_set):
    assert resolve_weights("n2n-eq+") == bundled_set / "n2n-eq+.safetensors"


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(UsageError, match=r"n2z: no such .*denet, n2n"):
        resolve_weights("n2z")


@pytest.mark.parametrize(("method", "task"), [("denet", "denoise"), ("n2n-eq+", "enhance")])
def test_weights_for_the_other_task_are_refused(bundled_set, method, task):
    with pytest.raises(UsageError, match=f"not `{task}`"):
        load_for(method, task)


def test_list_and_info_describe_the_bundled_weights(bundled_set):
    listed = CliRunner().invoke(app, ["weights", "list"]).stdout.splitlines()
    assert [row.split()[:2] for row in listed] == [["denet", "enhance"], ["n2n-eq+", "denoise"]]
    described = CliRunner().invoke(app, ["weights", "info", "denet"]).stdout
    assert all(fact in described for fact in ("DEnet, compact", "lol/train", "LOL, CC BY."))
