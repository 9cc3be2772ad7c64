"""What a batch needs of a model."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from lowlight_cli.imaging.picture import Picture

Exposure = tuple[float, ...]


class Restored(Protocol):
    @property
    def picture(self) -> Picture: ...

    @property
    def layers(self) -> Mapping[str, Picture]: ...


class Restorer(Protocol):
    @property
    def fingerprint(self) -> str:
        """Differs whenever the weights or a setting that changes pixels does."""

    @property
    def description(self) -> str: ...

    @property
    def layer_names(self) -> tuple[str, ...]: ...

    def restore(
        self,
        picture: Picture,
        *,
        layers: bool,
        on_progress: Callable[[float], None],
        exposure: Exposure | None,
    ) -> Restored: ...


class Steadier(Protocol):
    """Chooses exposures for a run of frames, so that they do not flicker."""

    def survey_frame(self, picture: Picture, /) -> object: ...

    def steady_exposures(self, surveys: list[Any], /) -> list[Exposure]: ...
