"""A PFC switch that shares nothing with pfcbench, and behaves unlike its model where it may.

It has one queue for all priorities, forwards one way unless it is told otherwise, counts frames,
hands a frame over as the frame ends, resumes at once, and sends its pauses from the all-zero
address.
"""
import argparse
import collections
import random
import socket
import sys
import time

BYTE_SECONDS = 8 / 10e6
RESPONSE_SECONDS = 0.007
REFRESH_SECONDS = 0.2
XOFF_FRAMES, XON_FRAMES, CAPACITY_FRAMES = 40, 25, 70
WRED_FRAMES, WRED_SHARE = 10, 0.3
# The intake looks frames up at this share of line rate, and pauses once so many wait for it.
INTAKE_SHARE, INTAKE_XOFF_FRAMES = 0.8, 3
PRIORITY = 3


def open_port(name):
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
    port.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    port.bind((name, 0))
    port.setblocking(False)
    return port


def receive(port):
    try:
        return port.recv(2048)
    except BlockingIOError:
        return b""


def pfc(quanta):
    times = bytes(2 * PRIORITY) + quanta.to_bytes(2, "big")
    head = bytes.fromhex("0180c2000001" "000000000000" "8808" "0101" "00") + bytes([1 << PRIORITY])
    return (head + times).ljust(60, b"\0")


def slot(frame):
    return (len(frame) + 24) * BYTE_SECONDS


class Switch:
    def __init__(self, options):
        self.options = options
        self.ingress, self.egress = open_port(options.ingress), open_port(options.egress)
        self.random = random.Random(1)
        self.intake, self.queue, self.pauses = (collections.deque() for _ in range(3))
        self.stop_at = self.resume_at = self.frame_end = self.refresh_at = self.looked_up_at = 0.0
        self.on_wire = None
        self.queue_is_full = self.intake_is_full = False
        self.shift = 0

    def obey(self, now, control):
        if control[12:16] == b"\x88\x08\x01\x01" and control[17] >> PRIORITY & 1:
            quanta = int.from_bytes(control[18 + 2 * PRIORITY:20 + 2 * PRIORITY], "big")
            self.stop_at = self.stop_at if now < self.resume_at else now + RESPONSE_SECONDS
            self.resume_at = now + quanta * 64 * BYTE_SECONDS

    def look_up(self, now, frame):
        if frame[12:14] == b"\x08\x00":
            takes = slot(frame) / INTAKE_SHARE if self.options.slow_intake else 0
            turn = max(now, self.looked_up_at)
            self.intake.append((turn, frame))
            self.looked_up_at = turn + takes
        if self.intake and self.intake[0][0] <= now:
            self.admit(self.intake.popleft()[1])

    def admit(self, frame):
        if not self.queue:
            self.shift = self.random.randint(-self.options.jitter, self.options.jitter)
        is_early_drop = (self.options.wred and len(self.queue) > WRED_FRAMES and frame[15] & 3 == 0
                         and self.random.random() < WRED_SHARE)
        if len(self.queue) < CAPACITY_FRAMES + self.shift and not is_early_drop:
            self.queue.append(frame)

    def forward(self, now):
        start = now
        if self.on_wire and now >= self.frame_end:
            self.egress.send(self.on_wire)
            self.on_wire, start = None, self.frame_end
        if not self.on_wire and self.queue and not self.stop_at <= now < self.resume_at:
            self.on_wire = self.queue.popleft()
            self.frame_end = start + slot(self.on_wire)

    def push_back(self, now):
        was_pausing = self.queue_is_full or self.intake_is_full
        level = len(self.queue) - self.shift
        self.queue_is_full = level > XON_FRAMES if self.queue_is_full else level >= XOFF_FRAMES
        self.intake_is_full = len(self.intake) >= (1 if self.intake_is_full else INTAKE_XOFF_FRAMES)
        pausing = self.queue_is_full or self.intake_is_full
        if pausing != was_pausing or pausing and now >= self.refresh_at:
            self.refresh_at = now + REFRESH_SECONDS
            self.pauses.append((now + self.options.pause_delay, pfc(0xffff if pausing else 0)))
        if self.pauses and self.pauses[0][0] <= now:
            self.ingress.send(self.pauses.popleft()[1])


class WayBack:
    """From the egress port to the ingress port. It sleeps once, at the first 802.3x PAUSE."""

    def __init__(self, options, port):
        self.options, self.port = options, port
        self.queue = collections.deque()
        self.wakes_at = None

    def forward(self, now, frame):
        if frame[12:16] == b"\x88\x08\x00\x01":
            self.wakes_at = self.wakes_at or now + self.options.sleep
            kind = "pauses"
        else:
            kind = "late-data" if self.wakes_at else "early-data"
        if kind in self.options.back and (kind == "pauses" or frame[12:14] == b"\x08\x00"):
            self.queue.append(frame)
        if self.queue and now >= (self.wakes_at or 0):
            self.port.send(self.queue.popleft())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("ingress")
    parser.add_argument("egress")
    parser.add_argument("--wred", action="store_true", help="drop Not-ECT frames early")
    parser.add_argument("--slow-intake", action="store_true", help="pause early in a burst")
    parser.add_argument("--jitter", type=int, default=0, help="frames that thresholds move by")
    parser.add_argument("--pause-delay", type=float, default=0, help="in seconds")
    parser.add_argument("--back", nargs="*", default=[],
                        choices=["early-data", "pauses", "late-data"],
                        help="what goes the other way; data is early until the first 802.3x PAUSE")
    parser.add_argument("--sleep", type=float, default=0, help="of the way back, in seconds")
    switch = Switch(parser.parse_args())
    way_back = WayBack(switch.options, switch.ingress)
    print("ready", file=sys.stderr, flush=True)
    while True:
        control = receive(switch.egress)
        now = time.monotonic()
        switch.obey(now, control)
        way_back.forward(now, control)
        switch.look_up(now, receive(switch.ingress))
        switch.forward(now)
        switch.push_back(now)


if __name__ == "__main__":
    main()
