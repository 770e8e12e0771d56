"""What `snappi.api(ext="ixnetwork")` loads: snappi's own HTTP client, for `pfcbench serve`."""
from __future__ import annotations

import json
import logging
import os
from typing import Any, Callable, Dict

from snappi.snappi import HttpApi

Row = Dict[str, str]

USER = "pfcbench"
# Each of IxNetwork's columns, and the flow metric that fills it.
FLOW_COLUMNS = {
    "Traffic Item": "name",
    "Tx Frame Rate": "frames_tx_rate",
    "Rx Frame Rate": "frames_rx_rate",
    "Tx Rate (Mbps)": "tx_rate_mbps",
    "Rx Rate (Mbps)": "rx_rate_mbps",
    "Rx L1 Rate (bps)": "rx_l1_rate_bps",
}


class Statistics:
    """Takes the place of an IxNetwork session, of which it has only two tables."""

    def __init__(self, ask: Callable[..., Any]) -> None:
        self._ask = ask

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"this test needs IxNetwork's {name}, which pfcbench does not have")

    def rows(self, view: str) -> list[Row]:
        if view == "Traffic Item Statistics":
            answer = self._ask("post", "/monitor/metrics", json.dumps({"choice": "flow"}))
            return [{column: str(flow[metric]) for column, metric in FLOW_COLUMNS.items()}
                    for flow in answer["flow_metrics"]]
        if view == "Port Statistics":
            return [port_row(port) for port in self._ask("get", "/pfcbench/ports")["ports"]]
        raise LookupError(f"this test needs IxNetwork's {view!r}, which pfcbench does not have")


def port_row(port: dict[str, Any]) -> Row:
    # A zero in its place would pass the tests' check of the cable.
    if "crc_errors" not in port:
        raise LookupError(f"the NIC at {port['location']} does not count CRC errors, "
                          "which this test checks. Use another NIC")
    return {"Stat Name": port["location"], "Port Name": port["name"],
            "CRC Errors": str(port["crc_errors"])}


class Api(HttpApi):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "verify": False})
        self._ixnetwork = Statistics(self._transport.send_recv)
        if "PFCBENCH_PASSWORD" in os.environ:
            self._use_password(os.environ["PFCBENCH_PASSWORD"])

    def _use_password(self, password: str) -> None:
        self._transport._session.auth = (USER, str(password).encode())

    # sonic-mgmt sets this if its inventory has a password.
    _password = property(fset=_use_password)

    def set_config(self, payload: Any) -> Any:
        """Logs the warnings, which the tests never read."""
        answer = super().set_config(payload)
        for warning in answer.warnings or []:
            logging.getLogger(__name__).warning("pfcbench: %s", warning)
        return answer
