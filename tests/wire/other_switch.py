"""A PFC switch that shares nothing with pfcbench, and behaves unlike its model where it may.

It has one queue for all priorities, forwards one way, counts frames, hands a frame over as the
frame ends, resumes at once, and sends its pauses from the all-zero address.
"""
import collections
import socket
import sys
import time

BYTE_SECONDS = 8 / 10e6
RESPONSE_SECONDS = 0.007
XOFF_FRAMES, XON_FRAMES, CAPACITY_FRAMES = 40, 25, 70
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


def main():
    ingress, egress = open_port(sys.argv[1]), open_port(sys.argv[2])
    queue = collections.deque()
    stop_at = resume_at = frame_end = 0.0
    on_wire, pausing = None, False
    print("ready", file=sys.stderr, flush=True)
    while True:
        control = receive(egress)
        now = time.monotonic()
        if control[12:16] == b"\x88\x08\x01\x01" and control[17] >> PRIORITY & 1:
            quanta = int.from_bytes(control[18 + 2 * PRIORITY:20 + 2 * PRIORITY], "big")
            stop_at = stop_at if now < resume_at else now + RESPONSE_SECONDS
            resume_at = now + quanta * 64 * BYTE_SECONDS
        frame = receive(ingress)
        if frame[12:14] == b"\x08\x00" and len(queue) < CAPACITY_FRAMES:
            queue.append(frame)
        start = now
        if on_wire and now >= frame_end:
            egress.send(on_wire)
            on_wire, start = None, frame_end
        if not on_wire and queue and not stop_at <= now < resume_at:
            on_wire = queue.popleft()
            frame_end = start + (len(on_wire) + 24) * BYTE_SECONDS
        if len(queue) <= XON_FRAMES if pausing else len(queue) >= XOFF_FRAMES:
            pausing = not pausing
            ingress.send(pfc(0xffff if pausing else 0))


if __name__ == "__main__":
    main()
