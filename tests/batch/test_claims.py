import errno
import os

import pytest
from filelock import FileLock

from lowlight_cli.batch.claims import ClaimedElsewhereError, claim, clear_leftovers


@pytest.fixture(params=["disk with locks", "share without locks"])
def output(request, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    if request.param == "share without locks":
        monkeypatch.setattr(FileLock, "acquire", refuse)
    return tmp_path / "a.png"


def test_a_claim_shuts_others_out_until_it_ends(output):
    for _ in range(2):
        with claim(output), pytest.raises(ClaimedElsewhereError), claim(output):
            pass


def test_only_the_scratch_files_of_dead_runs_are_cleared(output):
    with claim(output.with_stem("dead")) as new_scratch_file:
        dead = new_scratch_file()
    dead.touch()
    with claim(output) as new_scratch_file:
        live = new_scratch_file()
        live.touch()
        clear_leftovers(output.parent)
        assert live.exists()
        assert not dead.exists()
    assert not os.listdir(live.parent)
