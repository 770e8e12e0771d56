"""Evidence that the host stalled the tester or the DUT, which alone lets a wire test skip.

It comes from the kernel and never from pfcbench: the time that a process was ready to run but had
no core, and the time that the hypervisor or a freezer kept the cores. A program that is slow, that
sleeps, or that crowds its own core adds nothing to it.
"""
import bisect
import os
import re
import select
import subprocess
import time
from pathlib import Path

SAMPLE_SECONDS = 0.1
TICK_SECONDS = 1 / os.sysconf("SC_CLK_TCK")
# The scheduler wakes the sampler far sooner than this, unless the whole host stood still.
FROZEN_SECONDS = 0.05
# The share of its retry budget that stalls must take to explain why a test gave up. The tests still
# reach their verdicts at three times this.
BUSY_SHARE = 0.05
# A DUT that loses half of its core misbehaves in other ways too: its XOFF comes late, for one.
OVERLOADED_SHARE = 0.4
# A stall of half a frame's slot at 10M can void a trial for one of these causes.
SHORTEST_STALL = 0.0004
STALL_CAUSES = {"host-stall", "rate-not-reached", "unsteady-output", "leak", "hold-lapsed"}
# It takes a stall this long to outlast an XOFF, or the tester's longest wait for the DUT to stop.
LONG_STALL = 0.25
# Inconclusive results that one bad second can cause with no trial voided, and how much of that
# second must be lost.
DOUBTS = re.compile("too close to call|too few to be sure", re.IGNORECASE)
DOUBT_SECONDS = 0.02


def seconds_waited(pid):
    """For a core, by the main thread, which polls; less all that the process's others have run."""
    ran, waited = (int(word) / 1e9
                   for word in Path(f"/proc/{pid}/schedstat").read_text().split()[:2])
    # This is the clock that clock_getcpuclockid(3) gives.
    all_threads_ran = time.clock_gettime(~pid << 3 | 2)
    return waited - max(0, all_threads_ran - ran)


def ticks_stolen(cores):
    rows = (line.split() for line in Path("/proc/stat").read_text().splitlines())
    names = {f"cpu{core}" for core in cores}
    return sum(int(row[8]) for row in rows if row[0] in names)


class Stalls:
    """What the host takes from the processes, and from the cores, while the first of them runs."""

    def __init__(self, processes, cores):
        self.processes, self.cores = processes, set(cores)
        self.times, self.totals = [], []
        self.waits = {}
        self.waited = self.frozen = 0

    def sample(self):
        pids = [process.pid for process in self.processes if process.returncode is None]
        cores = [frozenset(os.sched_getaffinity(pid)) for pid in pids]
        for pid, allowed in zip(pids, cores):
            before, self.waits[pid] = self.waits.get(pid), seconds_waited(pid)
            # Two of ours on one core wait for each other, and the host is not to blame.
            if before is not None and cores.count(allowed) == 1:
                self.waited += self.waits[pid] - before
        self.times.append(time.monotonic())
        self.totals.append((self.waited + self.frozen, ticks_stolen(self.cores)))

    def watch(self, timeout):
        """Returns once the first process has ended. It must not have been waited for.

        The time that the processes lost to the host, on average, is not held against `timeout`.
        """
        first = self.processes[0]
        ended = os.pidfd_open(first.pid)
        try:
            self.sample()
            has_ended = False
            while not has_ended:
                lost = self.waited / len(self.processes) + self.frozen
                if self.times[-1] - self.times[0] - lost > timeout:
                    raise subprocess.TimeoutExpired(first.args, timeout)
                has_ended = select.select([ended], [], [], SAMPLE_SECONDS)[0]
                late = time.monotonic() - self.times[-1] - SAMPLE_SECONDS
                self.frozen += late if late > FROZEN_SECONDS else 0
                self.sample()
        finally:
            os.close(ended)

    def worst(self, seconds):
        """The least that was surely lost in the worst stretch of that length."""
        most = 0
        for last, (waited, ticks) in enumerate(self.totals):
            first = max(0, bisect.bisect(self.times, self.times[last] - seconds) - 1)
            waited_before, ticks_before = self.totals[first]
            # A core's count can tick over after next to no time.
            stolen = max(0, ticks - ticks_before - len(self.cores)) * TICK_SECONDS
            most = max(most, max(0, waited - waited_before) + stolen)
        return most

    def weigh(self, seconds, needed):
        """Whether that much was lost within so many seconds, and the evidence in words."""
        lost = self.worst(seconds)
        return lost >= needed, (f"the host stalled the tester and the DUT for {lost * 1e3:.1f} ms "
                                f"in all during the worst {seconds:g} s, and it takes "
                                f"{needed * 1e3:g} ms to explain")

    def explain(self, result, retry_budget, doubts=DOUBTS):
        """Whether the stalls explain an inconclusive result, and the evidence in words."""
        if doubts.search(result["reason"]):
            return self.weigh(1, DOUBT_SECONDS)
        voided = result.get("voided", {})
        if not voided:
            return False, "no stall would explain"
        commonest = max(voided, key=voided.get)
        if commonest in ("leak", "hold-lapsed"):
            # Short stalls don't add up to either. After each leak the tester waits twice as long.
            length = SHORTEST_STALL * 2 ** voided["leak"] if commonest == "leak" else LONG_STALL
            long_enough, evidence = self.weigh(SAMPLE_SECONDS, min(length, LONG_STALL))
            if not long_enough:
                return False, evidence
        # A test gives up only when many trials are spoiled, which takes a host that stays busy.
        share = BUSY_SHARE if commonest in STALL_CAUSES else OVERLOADED_SHARE
        return self.weigh(retry_budget, share * retry_budget)
