"""Time and memory of the real command on very large photos and very many files.

    python benchmarks/library.py [--command denoise] [--only sizes|counts|header] [--quick]

Prints a Markdown table, and exits 1 if a limit is missed. Needs Linux or macOS.
"""

import argparse
import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

lazy import numpy as np
lazy from PIL import Image

MEGAPIXELS, QUICK_MEGAPIXELS = (2, 12, 24, 50, 200), (0.05, 0.2)
FILE_COUNTS, QUICK_FILE_COUNTS = (1_000, 10_000), (4, 20)
LARGEST_PHOTO_GB = 4.0
FOLDER_GB = 1.5
FOLDER_MEGAPIXELS, FOLDER_PHOTOS = 24, 6
FLAT_MEMORY_RATIO = 1.1
RERUN_SECONDS = 5.0
REFUSAL_SECONDS = 2.0
TIMING_NOISE = 1.1


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float


@dataclass(frozen=True)
class Row:
    what: str
    value: float
    unit: str
    limit: float | None = None

    @property
    def is_missed(self) -> bool:
        return self.limit is not None and self.value > self.limit

    def __str__(self) -> str:
        limit = "" if self.limit is None else f"{self.limit:.3g} {self.unit}"
        verdict = ", MISSED" if self.is_missed else ""
        return f"| {self.what} | {self.value:.2f} {self.unit} | {limit}{verdict} |"


def measure(command: str, source: Path, expected: dict[str, int]) -> Run:
    """Run the command, and check that each file got the status that the figure assumes."""
    arguments = [sys.executable, "-m", "lowlight_cli", command, str(source), f"{source}-out"]
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen([*arguments, "--json"], stdout=stdout, stderr=stderr)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        stdout.seek(0)
        stderr.seek(0)
        statuses = Counter(json.loads(line)["status"] for line in stdout)
        if statuses != expected:
            raise SystemExit(f"expected {expected}, got {dict(statuses)}\n{stderr.read()}")
    return Run(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)


def write_dark_jpeg(path: Path, megapixels: float) -> None:
    width = round((megapixels * 1e6 * 1.5) ** 0.5)
    height = round(width / 1.5)
    rng = np.random.default_rng(0)
    scene = Image.fromarray(rng.integers(0, 50, (8, 12, 3), np.uint8)).resize((width, height))
    pixels = np.array(scene)
    for row in pixels:
        row += rng.integers(0, 12, row.shape, np.uint8)
    Image.fromarray(pixels).save(path, quality=92)


def photo_folder(folder: Path, megapixels: float, count: int) -> Path:
    folder.mkdir()
    # Made in another process: a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as maker:
        maker.submit(write_dark_jpeg, folder / "0.jpg", megapixels).result()
    for number in range(1, count):
        shutil.copyfile(folder / "0.jpg", folder / f"{number}.jpg")
    return folder


def sizes(command: str, work: Path, quick: bool) -> Iterator[Row]:
    steps = QUICK_MEGAPIXELS if quick else MEGAPIXELS
    runs = []
    for size in steps:
        run = measure(command, photo_folder(work / f"{size}mp", size, 1), {"written": 1})
        runs.append(run)
        limit = LARGEST_PHOTO_GB if size == steps[-1] else None
        yield Row(f"One {size} MP JPEG: time", run.seconds, "s")
        yield Row(f"One {size} MP JPEG: memory", run.gigabytes, "GB", limit)
    # Start-up dominates small photos, so the step between the two largest is the real test.
    for index in sorted({0, len(steps) - 2}):
        span, growth = f"{steps[index]} to {steps[-1]} MP", steps[-1] / steps[index]
        time_growth = runs[-1].seconds / runs[index].seconds
        yield Row(f"{span}: time grows", time_growth, "x", growth * TIMING_NOISE)
        yield Row(f"{span}: memory grows", runs[-1].gigabytes / runs[index].gigabytes, "x", growth)
    size = steps[0] if quick else FOLDER_MEGAPIXELS
    folder = photo_folder(work / "folder", size, FOLDER_PHOTOS)
    run = measure(command, folder, {"written": FOLDER_PHOTOS})
    yield Row(f"{FOLDER_PHOTOS} JPEGs of {size} MP: memory", run.gigabytes, "GB", FOLDER_GB)


def counts(command: str, work: Path, quick: bool) -> Iterator[Row]:
    few, many = QUICK_FILE_COUNTS if quick else FILE_COUNTS
    peaks = {}
    for count in (few, many):
        run = measure(command, photo_folder(work / str(count), 0.003, count), {"written": count})
        peaks[count] = run.gigabytes
        yield Row(f"{count:,} thumbnails: time", run.seconds, "s")
        yield Row(f"{count:,} thumbnails: memory", run.gigabytes, "GB")
    growth = peaks[many] / peaks[few]
    yield Row(f"{few:,} to {many:,} files: memory grows", growth, "x", FLAT_MEMORY_RATIO)
    rerun = measure(command, work / str(many), {"skipped": many})
    yield Row(f"Rerun over {many:,} finished files", rerun.seconds, "s", RERUN_SECONDS)


def header(command: str, work: Path, quick: bool) -> Iterator[Row]:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    size = b"IHDR" + struct.pack(">IIBBBBB", 50_000, 50_000, 8, 2, 0, 0, 0)
    chunks = (size, b"IDAT" + zlib.compress(bytes(1000)), b"IEND")
    path = work / "oversized.png"
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))
    run = measure(command, path, {"failed": 1})
    yield Row("Refusing a header of 2,500 MP", run.seconds, "s", REFUSAL_SECONDS)


def main() -> None:
    parts = {"sizes": sizes, "counts": counts, "header": header}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--command", choices=["enhance", "denoise"], default="enhance")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--quick", action="store_true", help="tiny inputs, to try the benchmark")
    arguments = parser.parse_args()

    print(f"| lowlight {arguments.command} | Measured | Limit |\n|---|---|---|")
    is_missed = False
    for name in [arguments.only] if arguments.only else parts:
        with tempfile.TemporaryDirectory() as work:
            for row in parts[name](arguments.command, Path(work), arguments.quick):
                print(row, flush=True)
                is_missed |= row.is_missed
    sys.exit(is_missed)


if __name__ == "__main__":
    main()
