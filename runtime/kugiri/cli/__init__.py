"""The kugiri command."""

from kugiri.cli.app import main

__all__ = ["main"]
