"""The real command with a model that only adds to each pixel, so that it starts without torch.

Run as a script, it takes its faults from the environment:
FAKE_LOG names a file that gains a line for each photo computed, holding the photo's level.
FAKE_HOLD is a level: that photo is computed only once the file FAKE_RELEASE exists.
FAKE_DIE_AT_RENAME is a count: the process dies, as if by kill -9, in place of that rename.
FAKE_MAX_FILE_BYTES makes larger writes fail half-way, as on a full disk.
"""

import itertools
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from lowlight_cli.errors import LowlightError

POISON_LEVEL = 99


def level_of(picture):
    return int(picture.planes[0].flat[0])


class Enhancer:
    description = "fake on cpu, fp32"
    layer_names = ("noise",)

    def __init__(self, weights, *, strength, **settings):
        self.lift = round(100 * strength)
        self.fingerprint = repr((weights, strength))

    def restore(self, picture, *, layers, on_progress, exposure):
        level = level_of(picture)
        if level == POISON_LEVEL:
            raise LowlightError("the result is not finite")
        if "FAKE_LOG" in os.environ:
            with open(os.environ["FAKE_LOG"], "a") as log:
                log.write(f"{level}\n")
        if os.environ.get("FAKE_HOLD") == str(level):
            while not Path(os.environ["FAKE_RELEASE"]).exists():
                on_progress(0.5)
                time.sleep(0.01)
        lift = int(exposure[0]) if exposure else self.lift
        return SimpleNamespace(
            picture=picture.with_planes([plane + lift for plane in picture.planes]),
            layers={"noise": picture} if layers else {},
        )

    def survey_frame(self, picture):
        return level_of(picture)

    def steady_exposures(self, surveys):
        """The running total, which gives away both the order and the grouping of the frames."""
        return [(float(total),) for total in itertools.accumulate(surveys)]


def die_at_rename(fatal):
    renames, replace = itertools.count(1), os.replace
    os.replace = lambda *paths: os._exit(137) if next(renames) == fatal else replace(*paths)


if __name__ == "__main__":
    from lowlight_cli.cli import restore
    from lowlight_cli.cli.app import main

    restore.Enhancer = restore.Denoiser = Enhancer
    if "FAKE_DIE_AT_RENAME" in os.environ:
        die_at_rename(int(os.environ["FAKE_DIE_AT_RENAME"]))
    if "FAKE_MAX_FILE_BYTES" in os.environ:
        import resource

        sys.dont_write_bytecode = True
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(os.environ["FAKE_MAX_FILE_BYTES"]),) * 2)
    main()
