"""Replays the terminal sessions in test/golden, and compares what they show. See test/golden/README.md."""

import itertools
import os
import re
import subprocess
from pathlib import Path

import support
from support import PROGRAM, ROOT


def parse(text):
    """Each command with the comment before it. Whatever else the file holds is output."""
    comment, commands = [], []
    for before, line in zip(["", *text.split("\n")], text.split("\n")):
        if line.startswith("# "):
            comment.append(line)
        elif line.startswith("$ "):
            commands.append((comment, [line]))
            comment = []
        elif line[:2] in ("> ", ">") and commands and before == commands[-1][1][-1]:
            commands[-1][1].append(line)
    return commands


def replay(text, folder):
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "data").symlink_to(ROOT / "test" / "data")
    environment = {**os.environ, "PATH": f"{Path(PROGRAM).resolve().parent}{os.pathsep}{os.environ['PATH']}"}
    pieces = []
    for comment, command in parse(text):
        done = subprocess.run(
            ["sh", "-c", "\n".join(line[2:] for line in command)],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=300,
            check=False,
        )
        output = done.stdout.decode()
        output += "[no line end]\n" if output and not output.endswith("\n") else ""
        output += f"[exit {done.returncode}]\n" if done.returncode else ""
        pieces.append("".join(f"{line}\n" for line in itertools.chain(comment, command)) + output)
    return "\n".join(pieces)


class Golden(support.TestCase):
    maxDiff = None

    def check(self, path):
        expected = path.read_bytes().decode()
        self.assertTrue(parse(expected), "the file has no command")
        actual = replay(expected, self.folder)
        if os.environ.get("UPDATE_GOLDEN"):
            path.write_bytes(actual.encode())
        else:
            self.assertMultiLineEqual(expected, actual)

    def test_the_sessions_in_the_manual(self):
        page = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
        sessions = re.findall(r"```console\n(.*?)```", page, re.DOTALL)
        self.assertTrue(sessions)
        self.assertMultiLineEqual("\n".join(sessions), replay("\n".join(sessions), self.folder))


for golden in sorted((ROOT / "test" / "golden").glob("*.txt")):
    setattr(Golden, f"test_{golden.stem}", lambda self, path=golden: self.check(path))
