"""The adapter for sonic-mgmt, against `serve`. Debian has no snappi, so its client is a fake."""
import os
import sys
import types
import unittest.mock

from cli.test_serve import MODEL
from support.otg import FOREVER, ServerTest, basic, config, flow, wait_for
from support.program import SOURCE


class HttpApi:
    def __init__(self, client, **_):
        session = types.SimpleNamespace(auth=("", b""))

        def send_recv(method, path, body=None):
            client.credentials = basic(session.auth[0], session.auth[1].decode())
            return client.call(method.upper(), path, body)
        self._transport = types.SimpleNamespace(send_recv=send_recv, _session=session)


sys.modules["snappi.snappi"] = types.SimpleNamespace(HttpApi=HttpApi)
sys.path.insert(0, os.path.join(SOURCE, "share", "sonic-mgmt"))
from ixnetwork_restpy.assistants.statistics.statviewassistant import (  # noqa: E402
    StatViewAssistant)
from snappi_ixnetwork.snappi_api import Api, Statistics  # noqa: E402


def port_rows(*ports):
    statistics = Statistics(lambda *_: {"ports": ports})
    return StatViewAssistant(statistics, "Port Statistics").Rows


class Adapter(ServerTest):
    def test_flow_rates_with_the_inventorys_password(self):
        client = self.serve(*MODEL)
        client.run(flow("f", FOREVER, pps=10000, size=1000))
        api = Api(client=client)
        api._password = client.password
        view = StatViewAssistant(api._ixnetwork, "Traffic Item Statistics")
        expected = {"Tx Frame Rate": 10000, "Rx Frame Rate": 10000, "Tx Rate (Mbps)": 80,
                    "Rx Rate (Mbps)": 80, "Rx L1 Rate (bps)": 81.6e6}

        def has_settled():
            (row,) = view.Rows
            self.assertEqual(row["Traffic Item"], "f")
            return all(abs(float(row[key]) / rate - 1) < 0.01 for key, rate in expected.items())
        wait_for(has_settled)

    def test_ports_keep_the_inventorys_locations_with_the_environments_password(self):
        client = self.serve(*MODEL)
        client.call("POST", "/config", config(ports=[{"name": "P", "location": "192.0.2.9;1;2"}]))
        with unittest.mock.patch.dict(os.environ, PFCBENCH_PASSWORD=client.password):
            api = Api(client=client)
        self.assertEqual(StatViewAssistant(api._ixnetwork, "Port Statistics").Rows,
                         [{"Stat Name": "192.0.2.9;1;2", "Port Name": "P", "CRC Errors": "0"}])

    def test_crc_errors_are_the_nics_and_never_a_made_up_zero(self):
        port = {"name": "P", "location": "a"}
        self.assertEqual(port_rows({**port, "crc_errors": 7})[0]["CRC Errors"], "7")
        self.assertRaisesRegex(LookupError, "does not count CRC errors", port_rows, port)

    def test_the_rest_of_ixnetwork_is_refused_by_name(self):
        self.assertRaisesRegex(AttributeError, "IxNetwork's Vport", lambda: Statistics(None).Vport)
        self.assertRaisesRegex(LookupError, "Flow Statistics", Statistics(None).rows,
                               "Flow Statistics")
