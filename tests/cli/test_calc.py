"""pfcbench calc."""
import csv
import json
import os

from support.program import SWITCH, ProgramTest, document, pfcbench, result, sets, value, warnings

MODELS = ["headroom", "basic", "annex-n", "sonic", "mlx5", "cells", "thresholds", "quanta",
          "watchdog", "ets", "dcqcn", "industrial", "fc-credits"]


def calc(line, *more):
    return document("calc", *line.split(), *more)["results"][0]


class Answers(ProgramTest):
    def test_every_known_answer_holds(self):
        with open(os.path.join(os.path.dirname(__file__), "data", "known-answers.tsv")) as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        self.assertGreater(len(rows), 70)
        results = {line: calc(line) for line in {row["arguments"] for row in rows}}
        for row in rows:
            found = results[row["arguments"]]
            decimals = len(row["expected"].partition(".")[2])
            figure = value(found, row["metric"])
            self.assertEqual(round(figure, decimals) if decimals else figure,
                             float(row["expected"]), row)
            self.assertEqual(found["verdict"], "pass")
            self.assertIn(row["metric"], [step["name"] for step in found["steps"]])

    def test_each_help_has_an_example_that_runs(self):
        overview = pfcbench("calc", "--help").stdout
        for model in MODELS:
            self.assertIn(f"  {model} ", overview)
            example = pfcbench("calc", model, "--help").stdout.split("Example: pfcbench ")[1]
            whole = document(*example.split())
            self.assertEqual((whole["bench"]["kind"], whole["verdict"]), ("formula", "pass"))

    def test_terms_are_printed_with_their_values_and_saved(self):
        done = pfcbench("calc", "basic", "--speed=100G", "--cable", "0.05 km", "--response=1.5us",
                        "--out", self.folder)
        self.assertRegex(done.stdout, r"6,250 B  2 x 50 m x 5 ns x 100G / 8")
        with open(os.path.join(self.folder, "result.json")) as file:
            self.assertEqual(json.load(file)["results"][0]["params"]["cable_m"], 50)

    def test_an_industrial_cell_from_its_topology(self):
        found = calc("industrial --speed 100M --cable 80m --hops 2 --hop-latency 3.2us "
                     "--processing 15us --devices 32x128,16x64 --cycle 1ms")
        self.assertEqual([value(found, name) for name in
                          ("rtt_ns", "load_bps", "wire_load_bps", "depth_bytes")],
                         [43600, 40960000, 48640000, 545 + 5120])

    def test_short_frames_never_lower_the_credits_that_a_link_needs(self):
        found = calc("fc-credits --speed 32G --distance 100km --payload 2112 --seed 1")
        self.assertEqual(value(found, "credits"), 1320)
        self.assertIn("needs 1,606 credits", found["reason"])

    def test_unsound_designs_are_warned_of_and_sound_ones_are_not(self):
        for line, flag, sound, unsound, words in [
                ("quanta --speed 100G --drain 64KB", "--quanta", "2000", "1999", "too short"),
                ("quanta --speed 100G", "--drain", "2MB", "4MB", "refreshes the pause"),
                ("thresholds --buffer 200KB --headroom 100KB", "--kmin", "49KB", "50KB", "ECN"),
                ("dcqcn --buffer 12MB --ports 32 --headroom 22.4KB", "--kmin", "5KB", "22KB",
                 "ECN"),
                ("dcqcn --ports 32 --headroom 22.4KB", "--buffer", "6MB", "5MB", "beyond"),
                ("watchdog --buffer 4MB --slowest-speed 25G --timeout 200ms", "--detect", "13ms",
                 "2ms", "honest drain"),
                ("watchdog --buffer 4MB --slowest-speed 25G", "--timeout", "1s", "4ms", "honest"),
                ("basic --speed 100G --cable 50m --response 1.5us --buffer 1MB", "--ports", "35",
                 "36", "beyond"),
                ("headroom --speed 100G --cable 50m --cell 208 --ports 32", "--buffer", "4MB",
                 "3MB", "beyond"),
                ("mlx5 --speed 100G", "--cable", "999m", "1000m", "ignores"),
                ("ets --shares 3:50,0:50", "--toggles", "100", "101", "rule of thumb"),
                ("industrial --speed 10M --rtt 1ms --devices 32x128", "--cycle", "4ms", "3ms",
                 "longer than a cycle"),
                ("fc-credits --speed 8G --pool 676 --ports 24", "--distance", "121km", "122km",
                 "only 492")]:
            self.assertEqual(warnings(calc(line, flag, sound)), "", line)
            self.assertIn(words, warnings(calc(line, flag, unsound)), line)

    def test_bad_flags_get_exit_2_and_an_example(self):
        for line, words in [
                ("", "needs a model"), ("basci", '"basic"'),
                ("basic --speed 100G --cable 50m", "--response is missing"),
                ("basic --speed 100 --cable 50m --response 1us", "no unit"),
                ("mlx5 --speed 100G --cable 50", "no unit"),
                ("mlx5 --speed 100G --cable 50 m", "no unit"),
                ("thresholds --buffer 2MiB --headroom 128", "no unit"),
                ("quanta --speed 100G --drain 4000", "no unit"),
                ("mlx5 --speed 0 --cable 5m", "--speed"),
                ("mlx5 --speed 1G --cable -5m", "--cable"),
                ("mlx5 --speed 1G --cable", "needs a value"),
                ("mlx5 --sped 1G", '"--speed"'),
                ("quanta --speed 1G", "--quanta or --drain"),
                ("quanta --speed 1G --quanta 65536", "65535"),
                ("cells --cell 0", "no cell size"), ("cells --chip nonesuch", "trident-3"),
                ("sonic --asic trident-3 --speed 1G --cable 1m", "spectrum-1"),
                ("thresholds --buffer 100KB --headroom 90KB", "can't hold"),
                ("ets --shares 3:60,4:60", "more than 100%"),
                ("ets --shares 3:100 --paused 3", "left to send"),
                ("ets --shares 3:100 --paused 4", "not in --shares"),
                ("industrial --speed 1G --rtt 1ms --frames 2", "--frame-size is missing"),
                ("industrial --speed 1G --rtt 1ms --cable 1m --frames 2", "Leave one out"),
                ("fc-credits --speed 3G --distance 1km --payload 512", "16G"),
                ("headroom --speed 1G --cable 1m --min-frame 2000", "over the largest"),
                ("headroom --speed 1G --cable 1m --from nonesuch.json", "nonesuch.json")]:
            self.assert_refused(["calc", *line.split()], words, "Example: pfcbench calc ")


class Headroom(ProgramTest):
    def test_it_draws_the_line_where_the_verdict_does(self):
        line = "headroom --speed 100G --cable 50m --response 1.5us --cell 208 --local-delay 2us"
        found = calc(line)
        needed = value(found, "headroom_bytes")
        settings = ["deployment.local_delay=2us", "deployment.min_frame=64",
                    "tests.headroom.frame_sizes=64"]
        for spare, verdict in [(2 * 208, "pass"), (-2 * 208, "fail")]:
            run = result(document("run", SWITCH, "--only", "headroom",
                                  *sets(*settings, f"model.headroom={needed + spare}")), "headroom")
            self.assertEqual(run["verdict"], verdict)
            self.assertEqual(value(run, "required_frames"), value(found, "required_frames"))
            self.assertEqual([(term["name"], term["wire_bytes"]) for term in run["terms"]],
                             [(term["name"], term["wire_bytes"]) for term in found["terms"]])
        self.assertEqual(calc(line, f"--headroom={needed}B")["verdict"], "pass")
        self.assertEqual(calc(line, f"--headroom={needed - 1}B")["verdict"], "fail")

    def test_the_models_beside_it_are_those_of_their_own_commands(self):
        link = "--speed 100G --cable 50m --mtu 4200"
        found = calc(f"headroom {link} --response 1.5us --chip spectrum-3")
        for metric, line, own in [
                ("basic_bytes", f"basic {link} --response 1.5us", "headroom_bytes"),
                ("mlx5_bytes", f"mlx5 {link}", "headroom_bytes"),
                ("sonic_bytes", f"sonic {link} --asic spectrum-3", "xoff_bytes"),
                ("annex_n_bytes", "annex-n --speed 100G --cable 50m --max-frame 4222 "
                 "--interface-delay 1us", "headroom_bytes")]:
            self.assertEqual(value(found, metric), value(calc(line), own), metric)

    def test_a_measured_response_is_used_and_a_modelled_one_says_so(self):
        path = self.modelled_result("model.response=5us")
        with open(path) as file:
            whole = json.load(file)
        bound = max(each["metrics"]["response_bound_ns"]["high"] for each in whole["results"]
                    if each["name"] == "pause-response")
        line = ["calc", "headroom", "--cable", "50m", "--from", path]
        given = calc(f"headroom --speed 100G --cable 50m --response {bound}ns")
        self.assertEqual(document(*line)["results"][0]["metrics"], given["metrics"])
        self.assertIn("MODELLED", pfcbench(*line).stdout.splitlines()[0])
        self.assert_refused([*line, "--speed", "25G"], "was measured at 100G")

        whole["bench"]["kind"] = "capture"
        self.write("run.json", whole, "utf-16")
        self.assertIn("upper bound in", pfcbench(*line).stdout)
        self.assertNotIn("MODELLED", pfcbench(*line).stdout)
        del whole["results"][0]["metrics"]["response_bound_ns"]
        self.write("run.json", whole)
        self.assert_refused(line, "no bound")
