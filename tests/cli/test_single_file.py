import pytest
from fake_lowlight import Enhancer
from photo_folders import level, photo

from lowlight_cli.batch.single import restore_file
from lowlight_cli.errors import LowlightError

MODEL = Enhancer("fake", strength=1)


@pytest.mark.parametrize(("destination", "result"), [("out", "out/a.png"), ("b.bmp", "b.bmp")])
def test_the_result_is_returned_whether_written_or_already_done(tmp_path, destination, result):
    source = photo(tmp_path / "a.png", 1)
    for _ in range(2):
        assert restore_file(MODEL, source, tmp_path / destination) == tmp_path / result
    assert level(tmp_path / result) == 101


def test_a_refusal_is_raised(tmp_path):
    source = photo(tmp_path / "a.png")
    with pytest.raises(LowlightError, match="is an input"):
        restore_file(MODEL, source, source)
