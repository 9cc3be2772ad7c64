"""Options that several commands take."""

from typing import Annotated, Literal

import typer

Device = Annotated[
    str, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps. auto prefers CUDA.")
]
Precision = Annotated[
    Literal["auto", "fp32", "bf16", "fp16"],
    typer.Option(help="auto reduces precision where the hardware makes that faster."),
]
Debug = Annotated[bool, typer.Option("--debug", help="Show a traceback with each error.")]
Json = Annotated[bool, typer.Option("--json", help="Print one line of JSON a file on stdout.")]
WhiteLevel = Annotated[
    float | None,
    typer.Option(metavar="VALUE", help="The pixel value that is white. Default: the depth's."),
]
