"""A client of `pfcbench serve`, and the requests that the tests send with it."""
import base64
import http.client
import json
import os
import ssl
import time
import urllib.parse

from support.program import SOURCE, ProgramTest

RECORDINGS = os.path.join(SOURCE, "..", "shared", "otg")
ANY_PORT = ("--listen", "127.0.0.1:0")
UNCHECKED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
UNCHECKED.check_hostname = False
UNCHECKED.verify_mode = ssl.CERT_NONE
FOREVER = {"choice": "continuous"}
COUNTS = ("frames_tx", "frames_rx", "bytes_tx", "bytes_rx")


def choice(name, member):
    return {"choice": name, name: member}


def fixed(**fields):
    return {name: choice("value", value) for name, value in fields.items()}


def packets(count):
    return choice("fixed_packets", {"packets": count})


def flow(name, duration, pps=1000, size=128, path="ab", headers=None):
    source, destination = (f"02:00:00:00:00:0{port}" for port in path)
    headers = headers or [choice("ethernet", fixed(src=source, dst=destination)),
                          choice("ipv4", fixed(src="192.0.2.1", dst="192.0.2.2")),
                          choice("udp", fixed(src_port=5000, dst_port=6000))]
    return {"name": name, "tx_rx": choice("port", {"tx_name": path[0], "rx_names": [path[1]]}),
            "packet": headers, "size": choice("fixed", size), "rate": choice("pps", str(pps)),
            "duration": duration, "metrics": {"enable": True, "loss": True}}


def storm(duration=FOREVER, pps=100):
    """From port b, of priority 3."""
    pause = fixed(dst="01:80:c2:00:00:01", src="02:00:00:00:00:0b", class_enable_vector=8,
                  pause_class_3=0xffff)
    return flow("storm", duration, pps, 64, "ba", headers=[choice("pfcpause", pause)])


def config(*flows, **rest):
    return {"ports": [{"name": name, "location": name} for name in "ab"], "flows": list(flows),
            **rest}


def recording(name):
    with open(os.path.join(RECORDINGS, name + ".jsonl")) as lines:
        return [json.loads(line) for line in lines]


def basic(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return outcome


class Client(http.client.HTTPSConnection):
    """Keeps one connection open, as snappi does."""

    def __init__(self, url, context=UNCHECKED):
        parts = urllib.parse.urlsplit(url)
        super().__init__(parts.hostname, parts.port, context=context, timeout=60)
        self.password = urllib.parse.unquote(parts.password)
        self.credentials = basic(parts.username, self.password)

    def answer(self):
        """The status, and the body: as JSON if that is its type."""
        response = self.getresponse()
        body = response.read()
        is_json = response.getheader("Content-Type") == "application/json"
        return response.status, json.loads(body) if is_json else body

    def ask(self, method, path, body=None, headers=None):
        self.request(method, path, json.dumps(body) if isinstance(body, dict) else body,
                     self.credentials if headers is None else headers)
        return self.answer()

    def call(self, method, path, body=None):
        status, answer = self.ask(method, path, body)
        assert status == 200, f"{method} {path}: {answer}"
        return answer

    def transmit(self, state):
        self.call("POST", "/control/state",
                  choice("traffic", choice("flow_transmit", {"state": state})))

    def capture(self, state):
        self.call("POST", "/control/state", choice("port", choice("capture", {"state": state})))

    def run(self, *flows):
        self.call("POST", "/config", config(*flows))
        self.transmit("start")

    def metrics(self, kind="flow"):
        """By name. The API lets a count be a number or a string."""
        rows = self.call("POST", "/monitor/metrics", {"choice": kind})[f"{kind}_metrics"]
        return {row["name"]: {key: int(value) if key in COUNTS else value
                              for key, value in row.items()} for row in rows}

    def has_stopped(self):
        return all(row["transmit"] == "stopped" for row in self.metrics().values())


class ServerTest(ProgramTest):
    def serve(self, *arguments, **environment):
        """Starts a server, and returns a client of it."""
        inherited = {key: value for key, value in os.environ.items() if key != "PFCBENCH_PASSWORD"}
        self.server = self.start("serve", *ANY_PORT, *arguments, env={**inherited, **environment})
        self.url = self.server.stdout.readline().strip()
        if not self.url:
            self.fail(self.server.stderr.read())
        return self.client()

    def client(self, **options):
        client = Client(self.url, **options)
        self.addCleanup(client.close)
        return client

    def assert_error(self, outcome, status, part=""):
        self.assertEqual((outcome[0], outcome[1].get("code")), (status, status), outcome)
        self.assertIn(part, outcome[1]["errors"][0])
