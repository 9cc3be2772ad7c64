import os
import sys
from pathlib import Path

import pytest

from lowlight_cli.batch.find import find_images

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def found(root, **options):
    return [path.relative_to(root).as_posix() for path in find_images(root, **options)]


def test_images_come_in_natural_order_with_subfolders_last(tmp_path):
    names = ["2.png", "f9.JPG", "F10.jpg", "z.dng", "a.jpg/b.tif", "day2/a.png", "day10/a.png"]
    touch(tmp_path, *names)
    assert found(tmp_path) == names
    assert found(tmp_path, recursive=False) == names[:4]


def test_hidden_and_other_files_are_passed_over(tmp_path):
    touch(tmp_path, "._a.jpg", ".cache/a.jpg", "@eaDir/a.jpg", "a.jpg.xmp", "a.mov", "Thumbs.db")
    passed_over = []
    assert found(tmp_path, on_passed_over=passed_over.append) == []
    assert len(passed_over) == 6


@posix_only
def test_links_are_followed_and_loops_end(tmp_path):
    touch(tmp_path, "in/sub/a.png", "elsewhere/b.png", "outside.png")
    links = {"sub/up": "..", "above": "..", "knot": "knot", "away": "../elsewhere", "gone.png": "x"}
    for name, target in links.items():
        (tmp_path / "in" / name).symlink_to(target)
    (tmp_path / "elsewhere/back").symlink_to("../in")
    os.mkfifo(tmp_path / "in/pipe.png")
    assert found(tmp_path / "in") == ["gone.png", "away/b.png", "sub/a.png"]


@posix_only
def test_the_excluded_folder_is_not_entered_through_a_link(tmp_path):
    touch(tmp_path, "in/a.png", "out/sub/b.png")
    (tmp_path / "in/link").symlink_to("../out/sub")
    assert found(tmp_path / "in", exclude=tmp_path / "out") == ["a.png"]


def test_an_unreadable_folder_is_reported_and_the_walk_goes_on(tmp_path, monkeypatch):
    touch(tmp_path, "locked/a.png", "open/b.png")
    listdir = os.listdir

    def refuse_locked(folder):
        if Path(folder).name == "locked":
            raise PermissionError
        return listdir(folder)

    monkeypatch.setattr(os, "listdir", refuse_locked)
    unreadable = []
    assert found(tmp_path, on_unreadable=lambda path, _: unreadable.append(path)) == ["open/b.png"]
    assert unreadable == [tmp_path / "locked"]
