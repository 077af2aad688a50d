"""LLFI-GPU profiles: the table, and the distributions that `tracelith faults` draws from."""

from collections import Counter

from support import CORPUS, ROOT, TestCase, needs_corpus, query, run

SAMPLE = ROOT / "test/data/llfi/bamboo.profile.txt"
ROWS = "SELECT ID, ThreadIndex, InstructionCount, DynamicKernelIndex, StaticKernelIndex FROM Profiling"


def line(thread, count, launch, kernel=0):
    start = f" -- threadIndex {thread} -- instCount {count}"
    return f"{start} -- dynamicKernelIndex {launch} -- staticKernelIndex {kernel} -- \n"


def draw(profile, count, *options):
    lines = run("faults", profile, "-n", count, "--seed", 7, *options).stdout.splitlines()
    return [tuple(map(int, text.split(" "))) for text in lines]


class Profile(TestCase):
    @needs_corpus
    def test_rows_are_those_of_the_users_script(self):
        expected = (CORPUS / "llfi/expected/pathfinder.csv").read_text()
        self.assertEqual(run(CORPUS / "llfi/pathfinder.bamboo.profile.txt", "-e", ROWS).stdout, expected)

    def test_odd_lines(self):
        lines = [
            line(0, 2**63 - 1, 0),
            "\n",
            "--\tstaticKernelIndex\t4 -- instCount 2x -- dynamicKernelIndex 3 -- threadIndex 01 and more\r\n",
            line(-5, " 7", 1),
            "a remark\n",
            line(1, 2**63, 2),
            " -- threadIndex 9 -- instCount 12",
        ]
        path = self.write("profile", "".join(lines))
        rows = [(0, 0, 2**63 - 1, 0, 0), (2, 1, 2, 3, 4), (3, -1, -1, 1, 0), (5, 1, None, 2, 0), (6, 9, 12, None, None)]
        self.assertEqual(query(path, ROWS), rows)
        self.assertEqual(query(path, ROWS, "--no-fast-paths"), rows)
        places = {"missing_number": 3, "bad_line": 4, "number_too_large": 5, "missing_key": 6, "truncated": 6}
        self.assertEqual(
            dict(query(path, "SELECT kind, first_offset FROM load_issue WHERE count = 1")),
            {kind: len("".join(lines[:place])) for kind, place in places.items()},
        )

    def test_two_profiles_keep_all_their_rows(self):
        other = self.write("other", line(0, 1, 0))
        sql = "SELECT trace_id, count(*), min(ID) FROM profiling GROUP BY 1"
        self.assertEqual(query(SAMPLE, sql, other), [(0, 9, 0), (1, 1, 0)])


class Report(TestCase):
    def test_launches_and_static_kernels(self):
        self.assertEqual(
            run("report", "llfi_kernels", SAMPLE).stdout.splitlines()[1:],
            ["0,0,4,40,8.00,2,7,100,20.00,0", "1,1,2,400,80.00,1,2,400,80.00,0", "0,2,3,60,12.00,2,7,100,20.00,0"],
        )
        self.assertEqual(
            run("report", "llfi_kernels:static", SAMPLE).stdout.splitlines()[1:],
            ["1,1,2,400,80.00,33.33,0", "0,2,7,100,20.00,66.67,0"],
        )

    def test_shares_are_of_each_profile_and_leave_out_missing_counts(self):
        done = run("report", "llfi_kernels:static", SAMPLE, self.write("odd", line(0, 5, 0) + line(1, "x", 0)))
        self.assertEqual(done.stdout.splitlines()[-1], "0,1,1,5,100.00,100.00,1")
        self.assertIn("Lines without an instruction count are left out: 1.", done.stderr)

    def test_another_trace_has_no_profile(self):
        done = run("report", "llfi_kernels", ROOT / "test/data/rocm/small.rpd", status=2)
        self.assertIn("bamboo.profile.txt", done.stderr)


class Faults(TestCase):
    def setUp(self):
        super().setUp()
        # Launches have gaps in their numbers, and their lines are apart.
        self.lines = [(0, 1, 0, 3), (0, 12, 5, 4), (1, 3, 0, 3), (7, 4, 9, 3), (2, 2, 0, 3)]
        self.profile = self.write("profile", "".join(line(*cells) for cells in self.lines))

    def check_distribution(self, chance_of_site, *options):
        draws = 60000
        seen = Counter(draw(self.profile, draws, *options))
        expected = {(t, i + 1, d, s): draws * chance_of_site(n, d) for t, n, d, s in self.lines for i in range(n)}
        self.assertEqual(set(seen), set(expected))
        self.assertEqual(sum(seen.values()), draws)
        chi_squared = sum((seen[site] - mean) ** 2 / mean for site, mean in expected.items())
        self.assertLess(chi_squared, 46.8)  # the 99.9th percentile for 21 degrees of freedom

    def test_every_instruction_is_equally_likely(self):
        self.check_distribution(lambda count, launch: 1 / 22)

    def test_per_launch_chooses_a_launch_then_a_thread(self):
        self.check_distribution(lambda count, launch: 1 / 3 / (3 if launch == 0 else 1) / count, "--per-launch")

    def test_huge_counts_are_drawn_without_bias(self):
        count = 3 * 2**61  # a remainder of 2^64 would put 3/4 of the draws, not 2/3, in the first two thirds
        sites = draw(self.write("huge", line(0, count, 0)), 9000)
        self.assertAlmostEqual(sum(site[1] <= 2**62 for site in sites) / 9000, 2 / 3, delta=0.02)

    def test_seed(self):
        self.assertEqual(draw(SAMPLE, 20), draw(SAMPLE, 30, "--threads", 1)[:20])
        first, second = (run("faults", SAMPLE, "-n", 20) for _ in range(2))
        self.assertNotEqual(first.stdout, second.stdout)
        seed = first.stderr.split("--seed ")[1].split()[0]
        self.assertEqual(run("faults", SAMPLE, "-n", 20, "--seed", seed).stdout, first.stdout)

    def test_lines_without_a_site_are_never_drawn(self):
        path = self.write(
            "odd", line(0, 0, 0) + line("x", 99, 1) + " -- threadIndex 1 -- instCount 9 --\n" + line(4, 1, 2)
        )
        for options in ([], ["--per-launch"]):
            self.assertEqual(set(draw(path, 50, *options)), {(4, 1, 2, 0)})

    def test_errors(self):
        self.assertIn("-n N", run("faults", SAMPLE, status=1).stderr)
        self.assertIn("whole number", run("faults", SAMPLE, "-n", "-1", status=1).stderr)
        self.assertIn("no instructions", run("faults", self.write("idle", line(0, 0, 0)), "-n", 1, status=2).stderr)
        self.assertIn("several profiles", run("faults", self.folder, "-n", 1, status=1).stderr)
        self.assertIn("2^63", run("faults", self.write("big", line(0, 2**62, 0) * 2), "-n", 1, status=1).stderr)
