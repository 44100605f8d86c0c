"""Hooks for pyribs' schedulers."""

from evotrace.integrations.ribs._hooks import ADAPTER

__all__ = ["ADAPTER"]
