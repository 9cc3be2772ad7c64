"""What `enhance` and `denoise` write, skip and refuse."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from fake_lowlight import POISON_LEVEL, Enhancer
from photo_folders import json_lines, level, levels, photo, statuses, visible_files
from PIL import Image

pytestmark = pytest.mark.usefixtures("fake_model")
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")


@pytest.fixture
def enhance(lowlight):
    """Runs in/ to out/, and gives each photo's status."""

    def run(*options, status=0):
        return statuses(lowlight("enhance", "in", "out", "--json", *options, status=status).stdout)

    return run


def test_folders_are_mirrored_and_other_files_counted(lowlight):
    photo("in/a [red]b.PNG", 1)
    photo("in/夜/c.bmp", 2)
    for name in ("Thumbs.db", "._a.png", "a.xmp", "clip.mp4"):
        Path("in", name).write_text("x")
    result = lowlight("enhance", "in", "out")
    assert levels("out") == {"a [red]b.PNG": 101, "夜/c.bmp": 102}
    assert result.stdout == ""
    first, last = result.stderr.splitlines()  # and no bar, off a terminal
    assert "fake on cpu, fp32" in first
    assert "2 written, 4 passed over" in last


@pytest.mark.parametrize("command", ["enhance", "denoise"])
def test_no_arguments_take_the_photos_directly_in_the_current_folder(lowlight, command):
    photo("a.png")
    photo("below/b.png")
    lowlight(command)
    assert visible_files(f"{command}d") == ["a.png"]


@pytest.mark.parametrize(
    ("destination", "written", "format"),
    [("out", "out/a.png", "PNG"), ("o.jpg/", "o.jpg/a.png", "PNG"), ("x/b.JPG", "x/b.JPG", "JPEG")],
)
def test_one_photo_goes_to_a_folder_or_a_named_file(lowlight, destination, written, format):
    lowlight("enhance", photo("a.png"), destination)
    with Image.open(written) as image:
        assert image.format == format


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing"],
        [""],
        ["empty"],
        ["in", "in"],
        ["in", "in/../in"],
        ["in", "out.png"],
        ["in", "notes.txt"],
        ["in/a.png", "b.dng"],
        ["in/a.png", "b.png", "--format", "jpeg"],
        ["in", "--format", "doc"],
        ["in", "--strength", "3"],
    ],
)
def test_wrong_usage_exits_2_and_writes_nothing(lowlight, arguments):
    photo("in/a.png")
    Path("empty").mkdir()
    Path("notes.txt").touch()
    before = sorted(Path().rglob("*"))
    assert "Traceback" not in lowlight("enhance", *arguments, status=2).stderr
    assert sorted(Path().rglob("*")) == before


def test_an_output_folder_inside_the_input_is_not_read_back(lowlight):
    photo("in/a.png")
    for _ in range(2):
        lowlight("enhance", "in", "in/out")
    assert visible_files("in") == ["a.png", "out/a.png"]


def test_bad_files_are_listed_last_and_stop_nothing(lowlight):
    photo("in/good.png")
    photo("in/poison.png", POISON_LEVEL)
    Path("in/[bold]empty.jpg").touch()
    result = lowlight("enhance", "in", "out", status=1)
    assert visible_files("out") == ["good.png"]
    assert "[bold]empty.jpg: " in result.stderr
    assert "poison.png: the result is not finite" in result.stderr
    assert "Traceback" not in result.stderr
    assert "Traceback" in lowlight("enhance", "in", "out", "--debug", status=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_bytes_in_names_survive_and_are_shown_harmlessly(lowlight):
    name = os.fsdecode(b"caf\xe9\x1b\n.png")
    photo(Path("in", name))
    assert r"caf\xe9\x1b\x0a.png" in lowlight("enhance", "in", "out", "--dry-run").stdout
    for status in ("written", "skipped"):
        assert statuses(lowlight("enhance", "in", "out", "--json").stdout) == {name: status}
    assert visible_files("out") == [name]


@needs_links
@pytest.mark.parametrize("alias", ["same name", "symlink", "hard link", "folder", "linked input"])
def test_an_input_is_never_overwritten(lowlight, alias):
    original = photo("in/sub/a.png").absolute()
    arguments = ["in", "out"]
    Path("out/sub").mkdir(parents=True)
    if alias == "same name":
        arguments = [original, "in/sub"]
    elif alias == "symlink":
        Path("out/sub/a.png").symlink_to(original)
    elif alias == "hard link":
        Path("out/sub/a.png").hardlink_to(original)
    elif alias == "folder":
        Path("out/sub").rmdir()
        Path("out/sub").symlink_to(original.parent)
    else:
        original.symlink_to(original.rename("out/sub/a.png").absolute())
    assert "is an input" in lowlight("enhance", *arguments, "--overwrite", status=1).stderr
    assert level(original) == 10
    assert os.listdir("in/sub") == ["a.png"]


def test_one_photo_does_not_overwrite_another_input(lowlight):
    photo("out/in/a.png", 1)
    photo("out/in/in/a.png", 2)
    lowlight("enhance", "out/in", "out", "--overwrite", status=1)
    assert levels("out") == {"a.png": 101, "in/a.png": 1, "in/in/a.png": 2}


def test_a_foreign_file_is_replaced_only_with_overwrite(enhance):
    photo("in/a.png")
    photo("out/a.png", 50)
    assert enhance(status=1) == {"a.png": "refused"}
    assert level("out/a.png") == 50
    assert enhance("--overwrite") == {"a.png": "written"}
    assert enhance("--overwrite") == {"a.png": "skipped"}


def test_a_file_that_appears_during_the_work_is_foreign_too(enhance, monkeypatch):
    restore = Enhancer.restore

    def restore_while_the_user_saves(*arguments, **options):
        photo("out/a.png", 50)
        return restore(*arguments, **options)

    monkeypatch.setattr(Enhancer, "restore", restore_while_the_user_saves)
    photo("in/a.png")
    assert enhance(status=1) == {"a.png": "refused"}
    assert level("out/a.png") == 50


def test_an_output_the_user_edited_is_kept(enhance):
    photo("in/a.png")
    enhance()
    photo("out/a.png", 50, size=(40, 40))
    assert enhance(status=1) == enhance("--strength", 0.5, status=1) == {"a.png": "refused"}
    assert level("out/a.png") == 50


def test_the_result_of_another_photo_of_the_same_name_is_kept(lowlight):
    photo("card1/a.bmp", 1)
    photo("card2/a.bmp", 2)
    lowlight("enhance", "card1", "out")
    assert "another photo" in lowlight("enhance", "card2", "out", status=1).stderr
    assert level("out/a.bmp") == 101
    lowlight("enhance", "card2/a.bmp", "out/a.bmp")  # unless it is asked for by name
    assert level("out/a.bmp") == 102


@pytest.mark.parametrize(
    "change", [["--strength", 0.5], ["--weights", "mine"], ["--quality", 70], ["--strip-metadata"]]
)
def test_a_changed_setting_redoes_the_work(enhance, change):
    photo("in/a.jpg")
    runs = [enhance(), enhance(), enhance(*change), enhance(*change), enhance()]
    assert [run["a.jpg"] for run in runs] == ["written", "skipped"] * 2 + ["written"]


def test_only_changed_inputs_and_missing_outputs_are_redone(enhance):
    for name in "abc":
        photo(f"in/{name}.bmp")
    enhance()
    photo("in/a.bmp", 20)
    Path("out/b.bmp").unlink()
    assert enhance() == {"a.bmp": "written", "b.bmp": "written", "c.bmp": "skipped"}
    assert level("out/a.bmp") == 120


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports no change time")
def test_an_edit_that_keeps_size_and_date_is_noticed(enhance):
    before = photo("in/a.bmp").stat()
    enhance()
    os.utime(photo("in/a.bmp", 20), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert enhance() == {"a.bmp": "written"}


def test_copying_both_folders_elsewhere_keeps_the_work_done(lowlight, enhance):
    photo("in/a.png")
    enhance()
    for folder in ("in", "out"):
        shutil.copytree(folder, f"copy/{folder}", copy_function=shutil.copyfile)
    result = lowlight("enhance", "copy/in", "copy/out", "--json")
    assert statuses(result.stdout) == {"a.png": "skipped"}


@pytest.mark.parametrize("text", ["", "[]", '{"version": 2, "receipts": []}'])
def test_a_record_that_cannot_be_understood_protects_its_output(enhance, text):
    photo("in/a.png")
    enhance()
    (record,) = Path("out/.lowlight").glob("*.json")
    record.write_text(text)
    assert enhance(status=1) == {"a.png": "refused"}


def test_a_new_namesake_loses_no_result(enhance):
    photo("in/a.bmp", 1)
    enhance("--format", "png")
    photo("in/a.png", 2)
    enhance("--format", "png")
    assert levels("out") == {"a-bmp.png": 101, "a.png": 102}


def test_side_outputs_are_resumed_and_protected(enhance):
    photo("in/a.jpg")
    enhance()
    result_inode = Path("out/a.jpg").stat().st_ino
    assert enhance("--layers", "--compare") == {"a.jpg": "written"}
    assert visible_files("out") == ["a.compare.png", "a.jpg", "a.noise.jpg"]
    assert Path("out/a.jpg").stat().st_ino == result_inode
    assert enhance("--layers", "--compare") == {"a.jpg": "skipped"}
    Path("out/a.noise.jpg").write_text("mine")
    assert enhance("--layers", status=1) == {"a.jpg": "refused"}


def test_a_dry_run_foretells_the_run_and_touches_nothing(lowlight, enhance):
    photo("in/done.png")
    enhance()
    for path in ("in/new/new.png", "in/foreign.png", "out/foreign.png"):
        photo(path)
    photo("in/large.png", size=(100, 100))
    before = sorted(Path().rglob("*"))
    expected = {"done.png": "skipped", "foreign.png": "refused", "large.png": "failed"}
    options = ["--max-pixels", 1000]
    assert enhance("--dry-run", *options, status=1) == expected | {"new.png": "planned"}
    text = lowlight("enhance", "in", "out", "--dry-run", *options, status=1).stdout
    assert [line.split()[0] for line in text.splitlines()] == ["skip", "refuse", "fail", "write"]
    assert sorted(Path().rglob("*")) == before
    assert enhance(*options, status=1) == expected | {"new.png": "written"}


def test_json_gives_paths_status_cause_and_seconds(lowlight):
    (line,) = json_lines(lowlight("denoise", photo("a.png"), "--json", "--layers").stdout)
    assert line.pop("seconds") >= 0
    assert line == {
        "input": "a.png",
        "output": str(Path("denoised/a.png")),
        "side_outputs": [str(Path("denoised/a.noise.png"))],
        "status": "written",
        "cause": None,
        "notes": [],
    }


def test_what_cannot_be_kept_is_said_once(lowlight, monkeypatch):
    def write_with_a_note(picture, path, **options):
        path.write_text("pixels")
        return ("the gain map is not kept",)

    monkeypatch.setattr("lowlight_cli.batch.task.write_picture", write_with_a_note)
    photo("in/a.png")
    photo("in/b.png")
    assert lowlight("enhance", "in", "out").stderr.count("gain map") == 1


def test_a_sequence_is_each_folders_readable_frames_in_natural_order(enhance):
    photo("in/f9.png", 1)
    photo("in/f10.png", 2)
    Path("in/f8.png").touch()
    photo("in/other/g.png", 4)
    enhance("--sequence", status=1)
    assert levels("out") == {"f9.png": 1 + 1, "f10.png": 2 + 3, "other/g.png": 4 + 4}
    photo("in/f8.png", 8)  # changes its neighbours' exposure
    assert enhance("--sequence") == {
        "f8.png": "written",
        "f9.png": "written",
        "f10.png": "written",
        "g.png": "skipped",
    }


def test_ranks_share_a_sequence_without_changing_it(enhance, monkeypatch):
    for number in (1, 2, 3):
        photo(f"in/{number}.png", number)
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank, share in enumerate([{"1.png", "3.png"}, {"2.png"}]):
        monkeypatch.setenv("RANK", str(rank))
        assert set(enhance("--sequence")) == share
    assert levels("out") == {"1.png": 1 + 1, "2.png": 2 + 3, "3.png": 3 + 6}


def test_an_output_that_cannot_be_written_is_named(lowlight):
    photo("in/sub/a.png")
    Path("out").mkdir()
    Path("out/sub").write_text("in the way")
    assert (
        f"cannot write {Path('out/sub/a.png')}: "
        in lowlight("enhance", "in", "out", status=1).stderr
    )


def test_an_oversized_photo_is_refused_before_the_model_loads(lowlight, monkeypatch):
    monkeypatch.setattr("lowlight_cli.cli.restore.Enhancer", lambda *_, **__: pytest.fail("loaded"))
    result = lowlight("enhance", photo("a.png"), "--max-pixels", 10, "--json", status=1)
    assert "--max-pixels" in json_lines(result.stdout)[0]["cause"]
    assert os.listdir() == ["a.png"]
