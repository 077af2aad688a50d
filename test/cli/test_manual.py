"""The manual keeps up with the program."""

import re
import subprocess
import sys

import support
from support import ROOT, run


class Manual(support.TestCase):
    def test_the_schema_page_is_current(self):
        subprocess.run([sys.executable, ROOT / "scripts" / "schema-docs", self.folder / "schema.md"], check=True)
        current = (ROOT / "docs" / "schema.md").read_bytes() == (self.folder / "schema.md").read_bytes()
        self.assertTrue(current, "docs/schema.md is out of date; run scripts/schema-docs")

    def test_the_command_line_page_has_every_command_and_option(self):
        page = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
        overview = run("--help").stdout
        names = re.findall(r"^  (?:-., |    )(--[a-z-]+)", overview, re.MULTILINE)
        names += [f"tracelith {name}" for name in re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE)]
        names += re.findall(r"^\.[a-z]+", run(ROOT / "examples" / "training", "-e", ".help").stdout, re.MULTILINE)
        self.assertGreater(len(names), 20)
        self.assertEqual([name for name in names if f"`{name}" not in page], [])

    def test_the_c_page_has_every_function(self):
        page = (ROOT / "docs" / "c-api.md").read_text(encoding="utf-8")
        names = re.findall(r"^TL_API [^(]*?(tl_\w+)\(", (ROOT / "include" / "tracelith.h").read_text(), re.MULTILINE)
        self.assertGreater(len(names), 20)
        self.assertEqual([name for name in names if f"`{name}`" not in page], [])
