"""Runs as files for other tools."""

from evotrace.analysis.exporting._export import FORMATS, Export, export, prepare

__all__ = ["FORMATS", "Export", "export", "prepare"]
