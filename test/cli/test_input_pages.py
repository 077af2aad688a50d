"""Runs the commands of the manual's pages on inputs, faults and MPI_T variables."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from support import PROGRAM, ROOT, TestCase, query, run

DATA = ROOT / "test/data"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


class Pages(TestCase):
    def copy(self, source, name):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, self.folder / name)

    def run_page(self, page):
        """Each line runs in a shell of its own, but for those of a loop."""
        environment = {**os.environ, "PATH": f"{Path(PROGRAM).resolve().parent}{os.pathsep}{os.environ['PATH']}"}
        output = ""
        for block in blocks(page, "sh"):
            for command in [block] if block.startswith("while") else block.splitlines():
                done = subprocess.run(
                    ["sh", "-ec", command], cwd=self.folder, env=environment, capture_output=True, text=True
                )
                self.assertEqual(done.returncode, 0, command + done.stderr)
                output += done.stdout
        return output

    def test_formats(self):
        self.copy(DATA / "nvprof/small.nvprof", "traces/rank3.nvprof")
        for path in DATA.glob("rocm/77_*.csv"):
            self.copy(path, f"run/{path.name}")
        output = self.run_page("formats.md")
        for expected in ("rank3.nvprof,nvprof,3", "warning,unmatched_end,1", "hipLaunchKernel"):
            self.assertIn(expected, output)

    def test_formats_names_the_format_of_every_sample(self):
        page = (ROOT / "docs/formats.md").read_text()
        samples = [path for path in DATA.glob("*/*") if path.is_file() and path.suffix not in (".sql", ".md", ".py")]
        samples = [path for path in samples if path.parent.name != "export"]  # those tell the format of their source
        for name in {name for path in samples for (name,) in query(path, "SELECT format FROM trace")}:
            self.assertIn(f"| `{name}` |", page)

    def test_faults(self):
        self.copy(DATA / "llfi/bamboo.profile.txt", "bamboo.profile.txt")
        (self.folder / "bamboo_fi").mkdir()
        self.write("program-with-injection", "#!/bin/sh\ncat bamboo_fi/bamboo.fi.config.txt; echo\n").chmod(0o755)
        output = self.run_page("faults.md")
        sites = (self.folder / "sites.txt").read_text()
        self.assertEqual(len(sites.splitlines()), 1000)
        self.assertTrue(output.startswith("static_kernel,") and output.endswith(sites))

    def test_pvars(self):
        (example,) = blocks("pvars.md", "yaml")
        mine = self.write("mine.txt", example)
        for top in ("mvapich-4.0", "."):
            self.copy(mine, f"{top}/src/mpi_t/mvp_pvars.txt")
            self.write(
                f"{top}/src/mpi_t/mvp_coll_pvars.txt",
                example.replace("bcast", "allreduce").replace("Bcast", "Allreduce"),
            )
        for folder in ("include", "util"):
            (self.folder / "mvapich-4.0/src" / folder).mkdir()
        self.assertIn("allreduce_time,TIMER,src/mpi_t/mvp_coll_pvars.txt,6", self.run_page("pvars.md"))
        for output in ("mvapich-4.0/src/util/mvp_pvars.c", "pvars.h", "PVARS.md"):
            self.assertIn("bcast_time", (self.folder / output).read_text())
        for flag in re.findall(r"^\| `(--[a-z-]+)", (ROOT / "docs/pvars.md").read_text(), re.MULTILINE):
            self.assertIn(flag, run("pvars", "--help").stdout)
