import random
import unicodedata
from pathlib import Path

import pytest

from lowlight_cli.batch.plan import COMPARISON, Plan


@pytest.fixture
def outputs_for(tmp_path, monkeypatch):
    """Plans for names that need not exist, since not every disk can hold them side by side."""

    def plan(names, format=None, side_roles=()):
        sources = [tmp_path / name for name in names]
        monkeypatch.setattr("lowlight_cli.batch.plan.find_images", lambda *_, **__: sources)
        jobs = Plan(tmp_path, "out", format).jobs(side_roles)
        return [[p.relative_to("out").as_posix() for p in job.outputs.values()] for job in jobs]

    return plan


@pytest.mark.parametrize(
    ("names", "format", "expected"),
    [
        (["a.dng", "a.jpg"], None, ["a.tif", "a.jpg"]),
        (["a.dng", "a.tif"], None, ["a-dng.tif", "a.tif"]),
        (["a.dng", "a.jpg", "a.png"], "png", ["a-dng.png", "a-jpg.png", "a.png"]),
        (["A.jpg", "a.jpg", "a-2.jpg"], None, ["A.jpg", "a-3.jpg", "a-2.jpg"]),
        (["A/x.jpg", "a/x.jpg"], None, ["A/x.jpg", "a/x-2.jpg"]),
        (["\u00e9.jpg", "e\u0301.jpg"], None, ["\u00e9.jpg", "e\u0301-2.jpg"]),
        (["a.jpg", "a.png/b.jpg"], "png", ["a-2.png", "a.png/b.png"]),
    ],
)
def test_namesakes_get_distinct_outputs(outputs_for, names, format, expected):
    assert outputs_for(names, format) == [[name] for name in expected]


@pytest.mark.parametrize("seed", range(20))
def test_all_outputs_differ_and_side_outputs_rename_no_result(outputs_for, seed):
    rng = random.Random(seed)
    stems = ["a", "A", "a-2", "a-jpg", "a.noise", "a.compare", "a.compare-2"]
    names = rng.sample([stem + suffix for stem in stems for suffix in (".jpg", ".png", ".PNG")], 12)
    format = rng.choice([None, "png"])
    jobs = outputs_for(names, format, ["noise", COMPARISON])
    folded = {unicodedata.normalize("NFC", name).lower() for job in jobs for name in job}
    assert len(folded) == 3 * len(names)
    assert [job[:1] for job in jobs] == outputs_for(names, format)
    assert all(Path(job[0]).suffix == Path(job[1]).suffix for job in jobs)
