"""The example trace is what its generator writes, and shows the problems that are planted in it."""

import subprocess
import sys

import support
from support import ROOT, query

TRAINING = ROOT / "examples" / "training"


class Examples(support.TestCase):
    def test_the_files_are_what_the_generator_writes(self):
        subprocess.run([sys.executable, "-B", ROOT / "examples" / "generate_training.py", self.folder], check=True)
        self.assertEqual(sorted(p.name for p in TRAINING.iterdir()), sorted(p.name for p in self.folder.iterdir()))
        for path in self.folder.iterdir():
            self.assertTrue(path.read_bytes() == (TRAINING / path.name).read_bytes(), "run generate_training.py")

    def test_it_loads_without_repairs_and_all_work_has_its_launch(self):
        sql = "SELECT rank, count(DISTINCT step_id), sum(launch_id IS NULL OR op_id IS NULL) FROM gpu_slice GROUP BY 1"
        self.assertEqual(query(TRAINING, sql, "--strict"), [(0, 4, 0), (1, 4, 0)])

    def test_rank_0_waits_for_rank_1(self):
        (waiting,), (late,) = query(TRAINING, "SELECT sum(dur) FROM collective GROUP BY rank ORDER BY rank")
        self.assertGreater(waiting, 2 * late)

    def test_item_blocks_the_host_in_every_step(self):
        sql = "SELECT count(*) FROM slice WHERE name = 'aten::item' AND dur > 5000000"
        self.assertEqual(query(TRAINING, sql), [(8,)])
