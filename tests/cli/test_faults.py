"""Real processes that are killed, interrupted, starved of disk and raced."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import fake_lowlight
import pytest
from photo_folders import json_lines, level, levels, photo, statuses, visible_files

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or limits")

LEVELS = range(1, 9)
FINISHED = {f"{value}.bmp": value + 100 for value in LEVELS}
HELD = 5
PATIENCE_SECONDS = 120


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts `enhance in out --json` on eight photos, with faults as fake_lowlight describes."""
    monkeypatch.chdir(tmp_path)
    for value in LEVELS:
        photo(f"in/{value}.bmp", value)
    Path("log").touch()
    processes = []

    def start(*options, source="in", launcher=(), stderr=subprocess.PIPE, **faults):
        arguments = ["enhance", source, "out", "--json", *options]
        faults |= {"log": "log", "release": "release"}
        processes.append(
            subprocess.Popen(
                [sys.executable, *launcher, fake_lowlight.__file__, *arguments],
                env=os.environ | {f"FAKE_{name.upper()}": str(v) for name, v in faults.items()},
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
            )
        )
        return processes[-1]

    yield start
    Path("release").touch()
    for process in processes:
        process.kill()
        process.communicate()
    assert [level(f"in/{name}") for name in FINISHED] == list(LEVELS)


def finish(process, status=0):
    stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == status, stderr
    assert "Traceback" not in (stderr or "")
    return statuses(stdout)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def computed():
    return sorted(map(int, Path("log").read_text().split()))


def scratch_files():
    return os.listdir("out/.lowlight/scratch")


def assert_a_rerun_does_only_the_rest(start):
    done = levels("out")
    assert done.items() < FINISHED.items()
    assert finish(start()) == {name: "skipped" if name in done else "written" for name in FINISHED}
    assert levels("out") == FINISHED
    assert not scratch_files()


def test_kill_9_mid_batch(start):
    process = start(hold=HELD)
    wait_until(lambda: HELD in computed())
    process.kill()
    process.wait()
    assert scratch_files()
    assert_a_rerun_does_only_the_rest(start)


@pytest.mark.parametrize("rename", [1, 2])
@pytest.mark.parametrize(("strength", "expected"), [("0.5", 51), ("1", 101)])
def test_death_on_either_side_of_the_record_leaves_nothing_foreign(
    start, lowlight, fake_model, rename, strength, expected
):
    lowlight("enhance", "in/1.bmp", "out")
    finish(start("--strength", "0.5", source="in/1.bmp", die_at_rename=rename), status=137)
    assert levels("out") == {"1.bmp": 101}
    result = lowlight("enhance", "in/1.bmp", "out", "--strength", strength, "--json")
    assert statuses(result.stdout) == {"1.bmp": "skipped" if strength == "1" else "written"}
    assert levels("out") == {"1.bmp": expected}
    assert not scratch_files()


@posix_only
def test_ctrl_c_stops_within_a_photo(start):
    process = start(hold=HELD)
    wait_until(lambda: HELD in computed())
    process.send_signal(signal.SIGINT)
    assert sorted(finish(process, status=130)) == visible_files("out")
    assert not scratch_files()
    assert_a_rerun_does_only_the_rest(start)


@posix_only
def test_a_write_that_fails_half_way(start):
    photo("in/0.bmp", 0, size=(200, 200))
    outcomes = finish(start(max_file_bytes=20_000), status=1)
    assert outcomes.pop("0.bmp") == "failed"
    assert levels("out") == FINISHED
    assert not scratch_files()
    assert finish(start()) == dict.fromkeys(FINISHED, "skipped") | {"0.bmp": "written"}


@pytest.mark.parametrize("first_dies", [False, True])
def test_two_runs_into_one_folder(start, first_dies):
    first = start(hold=HELD)
    wait_until(lambda: HELD in computed())
    photo("in/9.bmp", 9)  # unknown to the first run, so its result shows that the second is through
    second = start()
    wait_until(Path("out/9.bmp").exists)
    assert second.poll() is None  # it must see the held photo done before it reports success
    if first_dies:
        first.kill()
    else:
        Path("release").touch()
        finish(first)
    assert finish(second).keys() == {*FINISHED, "9.bmp"}
    assert levels("out") == FINISHED | {"9.bmp": 109}
    assert computed() == sorted([*LEVELS, 9, HELD] if first_dies else [*LEVELS, 9])


@posix_only
def test_torchrun_does_each_file_once_even_when_one_rank_has_a_failure(start):
    Path("in/9.bmp").touch()  # rank 0 has the odd numbers, and finishes while rank 1 is held
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node", "2"]
    rendezvous = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
    process = start(launcher=[*torchrun, *rendezvous, "--local-addr", "127.0.0.1"], hold=4)
    next(line for line in process.stderr if "4 written, 1 failed" in line)
    time.sleep(1)  # room for a rank that left early to get the other killed
    Path("release").touch()
    lines = json_lines(process.communicate(timeout=PATIENCE_SECONDS)[0])
    assert process.returncode == 1
    assert sorted(Path(line["input"]).name for line in lines) == [*FINISHED, "9.bmp"]
    assert levels("out") == FINISHED
    assert computed() == list(LEVELS)


@posix_only
def test_on_a_terminal_the_bar_moves_within_a_photo(start):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    process = start(source=f"in/{HELD}.bmp", hold=HELD, stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"50%" not in shown or b"]" not in shown.rpartition(b"50%")[2]:
        shown += os.read(screen, 4096)
    Path("release").touch()
    finish(process)
    os.close(screen)
    assert b"0.5/1 [" in shown
    assert b"photo" in shown.rpartition(b"50%")[2]
