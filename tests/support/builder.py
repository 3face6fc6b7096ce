"""Run `kugiri-build` in the test process."""

from click.testing import CliRunner

from kugiri_builder.commands import commands


def run_builder(*arguments):
    result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output
