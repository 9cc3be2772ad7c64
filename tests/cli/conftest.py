import fake_lowlight
import pytest
from typer.testing import CliRunner

from lowlight_cli.cli import restore
from lowlight_cli.cli.app import app


@pytest.fixture
def lowlight(tmp_path, monkeypatch):
    """Runs a command line in an empty current folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def fake_model(monkeypatch):
    for name in ("Enhancer", "Denoiser"):
        monkeypatch.setattr(restore, name, fake_lowlight.Enhancer)
