"""--cache under a limit that the system enforces."""

import resource
import subprocess
import sys

from support import ROOT, TestCase, run

BUDGET = 48_000_000


def cap():
    """As in a container, of whose limit --max-memory is 80% by default."""
    resource.setrlimit(resource.RLIMIT_DATA, (BUDGET * 5 // 4, BUDGET * 5 // 4))
    resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, 8 << 20))


class MemoryCap(TestCase):
    def test_threads_have_room_for_their_stacks_and_heaps(self):
        job = self.folder / "job"
        generate = [sys.executable, ROOT / "examples" / "generate_training.py", "--ranks", "4", "--steps", "300", job]
        subprocess.run(generate, capture_output=True, check=True)
        report = ("report", "summary,critical_path", job)
        expected = run(*report).stdout
        for threads in (1, 2, 4):
            capped = (*report, "--max-memory", BUDGET, "--threads", threads, "--cache", self.folder / str(threads))
            for time in ("first", "again"):
                with self.subTest(threads=threads, time=time):
                    self.assertEqual(run(*capped, preexec_fn=cap).stdout, expected)
