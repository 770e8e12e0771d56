"""The class through which sonic-mgmt reads IxNetwork's tables of statistics."""
from __future__ import annotations

from snappi_ixnetwork.snappi_api import Row, Statistics


class StatViewAssistant:
    def __init__(self, statistics: Statistics, view: str) -> None:
        self._statistics = statistics
        self._view = view

    @property
    def Rows(self) -> list[Row]:
        return self._statistics.rows(self._view)
