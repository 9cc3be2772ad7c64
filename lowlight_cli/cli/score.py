"""The `score` command."""

import math
import traceback
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from lowlight_cli.batch.outcome import cause_of
from lowlight_cli.cli.console import counted, say, show, show_json
from lowlight_cli.cli.failure import EXIT_FAILED, reported_errors
from lowlight_cli.cli.options import Debug, Json, WhiteLevel
from lowlight_cli.errors import UsageError
lazy from lowlight_cli.batch.scoring import Score, find_pairs, score_files
lazy from lowlight_cli.imaging.read import lift_pillows_size_limit


def score(
    output: Annotated[Path, typer.Argument(metavar="OUT", help="A result, or a folder of them.")],
    reference: Annotated[
        Path, typer.Argument(metavar="REFERENCE", help="The true picture, or a folder of them.")
    ],
    white_level: WhiteLevel = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Measure PSNR and SSIM against reference pictures."""
    with reported_errors(debug):

        def report(score: Score, label: str, fields: dict[str, object]) -> None:
            if as_json:
                show_json(fields | asdict(score))
            else:
                show(f"PSNR {score.psnr:6.3f}  SSIM {score.ssim:.4f}  {label}")

        if white_level is not None and not 0 < white_level < math.inf:
            raise UsageError("--white-level must be above 0")
        lift_pillows_size_limit()
        pairs = find_pairs(output, reference)
        scores = []
        for pair in pairs:
            fields: dict[str, object] = {"reference": str(pair.reference)}
            try:
                path = pair.output()
                scores.append(score_files(path, pair.reference, white_level))
            except Exception as error:
                if debug:
                    traceback.print_exception(error)
                say(f"failed: {pair.reference}: {cause_of(error)}")
                if as_json:
                    show_json(fields | {"status": "failed", "cause": cause_of(error)})
            else:
                report(scores[-1], str(path), fields | {"output": str(path), "status": "scored"})
        if scores:
            mean = Score(fmean(each.psnr for each in scores), fmean(each.ssim for each in scores))
            label = f"mean of {counted(len(scores), 'file')}"
            report(mean, label, {"status": "mean", "files": len(scores)})
        if len(scores) < len(pairs):
            raise typer.Exit(EXIT_FAILED)
