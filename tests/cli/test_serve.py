"""Who gets into `serve`, and what bad clients are told. The model is behind it."""
import concurrent.futures
import contextlib
import json
import os
import pathlib
import re
import signal
import socket
import ssl
import subprocess
import time

from support.otg import (ANY_PORT, FOREVER, UNCHECKED, ServerTest, basic, config, flow, packets,
                         wait_for)
from support.program import SOURCE, sets

MODEL = ("otg", "--model", *sets("link.speed=1G", "listen=0"))
VERSION = "/capabilities/version"
MOST_BODY_BYTES = 1 << 20
MOST_CONNECTIONS = 32


class Starting(ServerTest):
    def test_the_default_is_loopback_with_a_new_password_each_time(self):
        # The test takes any free port, so the default is read from the help.
        self.assertIn("(default 127.0.0.1:8443)", self.call("serve", "--help").stdout)
        passwords = {self.serve(*MODEL).password for _ in range(2)}
        self.assertRegex(self.url, r"^https://pfcbench:[0-9a-f]{32}@127\.0\.0\.1:\d+$")
        self.assertEqual(len(passwords), 2)

    def test_a_given_password_is_shown_only_in_the_url(self):
        password = "p@ss: w/rd%#é"
        client = self.serve(*MODEL, PFCBENCH_PASSWORD=password)
        self.assertEqual(client.password, password)
        client.call("GET", VERSION)
        self.server.terminate()
        output, errors = self.server.communicate(timeout=30)
        self.assertEqual((self.server.returncode, output), (0, ""))
        self.assertIn("MODELLED", errors)
        self.assertNotIn("w/rd", errors)
        self.assertEqual(os.listdir(self.folder), [])

    def test_an_empty_or_huge_password_is_refused(self):
        for password in ("", "x" * 257):
            done = self.call("serve", *MODEL, *ANY_PORT, status=2,
                             env={**os.environ, "PFCBENCH_PASSWORD": password})
            self.assertIn("PFCBENCH_PASSWORD must have", done.stderr)

    def test_a_bad_address_is_refused(self):
        for address in ("8443", ":8443", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "::1:8443",
                        "127.0.0.1:-1", "[::1]", "https://127.0.0.1:8443"):
            self.assert_refused(["serve", *MODEL, "--listen", address], "is not HOST:PORT")

    def test_a_port_in_use_is_refused(self):
        port = self.serve(*MODEL).port
        done = self.call("serve", *MODEL, "--listen", f"127.0.0.1:{port}", status=3)
        self.assertIn("already in use", done.stderr)

    def test_each_signal_stops_it_while_clients_are_connected(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            self.serve(*MODEL).run(flow("f", FOREVER))
            self.client().connect()
            self.server.send_signal(number)
            self.assertEqual(self.server.wait(30), 0)

    def test_the_manuals_storm_with_curl(self):
        self.serve(*MODEL)
        page = pathlib.Path(SOURCE, "docs", "otg.md").read_text()
        shown = subprocess.check_output(
            ["bash", "-ec", re.search(r"```sh\n(otg\(\).*?)```", page, re.S)[1]],
            env={**os.environ, "OTG_URL": self.url, "no_proxy": "*"})
        (storm,) = json.loads(shown.splitlines()[-1])["flow_metrics"]
        self.assertGreater(storm["frames_tx"], 5000)


class Certificates(ServerTest):
    def make_pair(self, name):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=lab", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", f"{name}.key", "-out",
                        f"{name}.crt"], cwd=self.folder, check=True, capture_output=True)
        return self.path(f"{name}.crt"), self.path(f"{name}.key")

    def test_a_given_one_is_shown_to_clients(self):
        certificate, key = self.make_pair("lab")
        trusting = ssl.create_default_context(cafile=certificate)
        both = (self.read("lab.crt") + self.read("lab.key")).replace("\n", "\r\n")
        for given in ([certificate, "--key", key], [self.save(both, "utf-8-sig")]):
            self.serve(*MODEL, "--certificate", *given)
            self.client(context=trusting).call("GET", VERSION)

    def test_a_bad_one_is_refused(self):
        certificate, key = self.make_pair("lab")
        for given, part in (
            (["--certificate", certificate, "--key", self.make_pair("other")[1]], "do not match"),
            (["--certificate", certificate], "--key in PEM"),
            (["--certificate", self.save("text"), "--key", key], "--key in PEM"),
            (["--certificate", self.path("gone")], "No such file"),
            (["--key", key], "with --certificate"),
        ):
            self.assert_refused(["serve", *MODEL, *ANY_PORT, *given], part)

    def test_curl_can_check_the_key_of_one_that_was_made(self):
        self.serve(*MODEL)
        self.server.stderr.readline()
        pin = re.search(r"sha256//\S+", self.server.stderr.readline())[0]
        statuses = [subprocess.run(["curl", "-fsk", "--noproxy", "*", "--pinnedpubkey", each,
                                    self.url + VERSION], capture_output=True).returncode
                    for each in (pin, "sha256//" + "A" * 43 + "=")]
        self.assertEqual(statuses, [0, 90])


class BadClients(ServerTest):
    """A flow runs throughout each test, and must lose nothing."""

    def setUp(self):
        super().setUp()
        self.owner = self.serve(*MODEL)
        self.owner.run(flow("f", FOREVER))

    def tearDown(self):
        before = self.owner.metrics()["f"]
        self.assertEqual(before["transmit"], "started")
        wait_for(lambda: self.owner.metrics()["f"]["frames_rx"] > before["frames_tx"])
        self.owner.transmit("stop")
        after = self.owner.metrics()["f"]
        self.assertEqual(after["frames_rx"], after["frames_tx"])

    def begin(self, headers):
        """A client that has sent the headers of a configuration, and none of its body."""
        client = self.client()
        client.putrequest("POST", "/config")
        for name, value in headers.items():
            client.putheader(name, value)
        client.endheaders()
        return client

    def begin_body(self, length):
        return self.begin({**self.owner.credentials, "Content-Length": length})

    def test_no_password_or_a_wrong_one(self):
        right = self.owner.password
        wrong = ["", right[:-1], right + "0", right.upper(), right + " " * 300]
        for headers in ({}, basic("admin", right), *(basic("pfcbench", each) for each in wrong),
                        *({"Authorization": each} for each in ("Basic", "Basic !", "Basic eA==",
                                                               f"Bearer {right}"))):
            for request in (("POST", "/config", {}), ("GET", VERSION, None), ("GET", "/x", None)):
                self.assert_error(self.client().ask(*request, headers), 401, "password")

    def test_a_connection_is_not_trusted_for_its_last_request(self):
        self.assert_error(self.owner.ask("POST", "/config", {}, headers={}), 401)

    def test_the_password_is_checked_before_the_body_is_read(self):
        self.assert_error(self.begin({"Content-Length": 100}).answer(), 401)
        self.assert_error(self.client().ask("POST", "/config", bytes(8 << 20), headers={}), 401)

    def test_malformed_bodies(self):
        whole = json.dumps(config(flow("g", packets(1)))).encode()
        for body in (b"", b"[]", b"null", b"{", whole[:-1], whole + b"x", b"\xff\xfe\0{",
                     b"[" * 100000, b'{"flows": 1}', whole.replace(b'"a"', b'"\xc3"')):
            self.assert_error(self.owner.ask("POST", "/config", body), 400)

    def test_an_unknown_path(self):
        for path in ("/", "/config/x", "/%ff%0a%22"):
            self.assert_error(self.owner.ask("GET", path), 404)

    def test_the_largest_body_is_taken_and_no_larger(self):
        largest = b'{"choice": "flow"}'.ljust(MOST_BODY_BYTES)
        for body, status in ((largest, 200), (largest + b" ", 413), (largest * 16, 413)):
            # A list goes in chunks, with no length to say beforehand that it is too large.
            for form in (body, [body[:10], body[10:]]):
                self.assertEqual(self.client().ask("POST", "/monitor/metrics", form)[0], status)
        self.assert_error(self.begin_body(1 << 40).answer(), 413, str(MOST_BODY_BYTES))

    def test_what_is_not_https_is_hung_up_on(self):
        with socket.create_connection((self.owner.host, self.owner.port), timeout=30) as plain:
            plain.sendall(b"GET /config HTTP/1.1\r\nHost: x\r\n\r\n")
            with contextlib.suppress(ConnectionResetError):
                self.assertNotIn(b"HTTP", plain.makefile("rb").read())

    def test_slow_clients_time_out_but_an_idle_one_does_not(self):
        idle = self.client()
        idle.call("GET", VERSION)
        silent, stalled, trickling = self.client(), self.begin_body(100), self.begin_body(1000)
        silent.connect()
        with UNCHECKED.wrap_socket(socket.create_connection((idle.host, idle.port), 60)) as headers:
            headers.sendall(b"POST /config HTTP/1.1\r\nHost: x\r\n")
            for _ in range(24):
                trickling.send(b" ")
                self.owner.metrics()
                time.sleep(0.5)
            self.assertIn(b"408 Request Timeout", headers.recv(1024))
        self.assert_error(stalled.answer(), 408, "within 10 s")
        self.assert_error(trickling.answer(), 408, "within 10 s")
        self.assertEqual(silent.sock.recv(1), b"")
        idle.call("GET", VERSION)

    def test_connections_with_no_password_keep_nobody_out(self):
        strangers = [self.client() for _ in range(MOST_CONNECTIONS + 8)]
        for stranger in strangers:
            stranger.connect()
        self.owner = self.client()
        self.owner.call("GET", VERSION)
        strangers[0].sock.settimeout(5)
        self.assertEqual(strangers[0].sock.recv(1), b"")

    def test_one_more_than_the_most_busy_connections(self):
        headers = {**self.owner.credentials, "Content-Length": 2, "Expect": "100-continue"}
        busy = []
        for _ in range(MOST_CONNECTIONS):
            busy.append(self.begin(headers))
            self.assertIn(b"100 Continue", busy[-1].sock.recv(1024))
        self.assert_error(self.client().ask("GET", VERSION), 503, "busy")
        # All must end, since a client that connects again may come before its old place is free.
        for client in busy:
            client.send(b"[]")
            self.assert_error(client.answer(), 400)
        self.owner = busy[0]

    def test_several_clients_at_once(self):
        def poll(client):
            return [client.metrics()["f"]["frames_tx"] for _ in range(20)]
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            for counts in pool.map(poll, [self.client() for _ in range(4)]):
                self.assertEqual(counts, sorted(counts))
