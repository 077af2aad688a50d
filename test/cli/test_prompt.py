"""The prompt, the progress bar and terminal output, through a pseudo-terminal."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time

import support
from support import PROGRAM, ROOT

TRAINING = ROOT / "examples" / "training"
PROMPT = "tracelith> "
UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"


class Terminal:
    def __init__(self, arguments, home, columns, stdin=None):
        self.descriptor, other_end = os.openpty()
        self.resize(columns)
        self.unread = b""

        def take_terminal():
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            fcntl.ioctl(1, termios.TIOCSCTTY, 0)

        environment = {**os.environ, "HOME": str(home), "TERM": "xterm", "LC_ALL": "C"}
        environment.pop("TRACELITH_HISTORY", None)
        streams = {"stdin": stdin or other_end, "stdout": other_end, "stderr": other_end}
        self.process = subprocess.Popen(
            [PROGRAM, *arguments],
            env=environment,
            cwd=home,
            start_new_session=True,
            preexec_fn=take_terminal,
            **streams,
        )
        os.close(other_end)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.descriptor)

    def resize(self, columns):
        fcntl.ioctl(self.descriptor, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))

    def send(self, keys):
        os.write(self.descriptor, keys.encode())

    def read(self, seconds):
        if select.select([self.descriptor], [], [], seconds)[0]:
            try:
                self.unread += os.read(self.descriptor, 65536).replace(b"\r", b"")
            except OSError:
                raise AssertionError(f"the program ended after {self.unread!r}") from None

    def expect(self, text):
        """Waits for `text`, and gives what came before it."""
        deadline = time.monotonic() + 120
        while text.encode() not in self.unread:
            if time.monotonic() > deadline:
                raise AssertionError(f"no {text!r} in {self.unread!r}")
            self.read(1)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def enter(self, keys):
        """Types a line, and gives the lines that are printed before the next prompt."""
        self.send(keys + "\n")
        self.expect("\n")
        return self.expect(PROMPT).splitlines()


class TerminalTest(support.TestCase):
    def start(self, *arguments, columns=200, **options):
        terminal = Terminal(arguments, self.folder, columns, **options)
        self.addCleanup(terminal.close)
        return terminal

    def prompt(self, **options):
        terminal = self.start(TRAINING, **options)
        self.assertIn("440 GPU kernels from 2 files", terminal.expect(PROMPT))
        return terminal


class Prompt(TerminalTest):
    def test_a_statement_may_take_several_lines(self):
        terminal = self.prompt()
        terminal.send("SELECT count(*) AS n, 'é;\n")
        terminal.expect("... ")
        self.assertEqual(terminal.enter("' AS t FROM trace;"), ["n  t", "-  ----", "2  é;\\n"])
        terminal.send(CTRL_D)
        self.assertEqual(terminal.process.wait(60), 0)

    def test_an_error_does_not_end_it(self):
        terminal = self.prompt()
        self.assertEqual(terminal.enter("SELECT nme FROM slice;")[1:], ["  SELECT nme FROM slice;", "         ^"])
        self.assertIn("unknown command", terminal.enter(".nothing")[0])
        self.assertEqual(terminal.enter("SELECT 7 AS a;")[-1], "7")
        terminal.send(".quit\n")
        self.assertEqual(terminal.process.wait(60), 0)

    def test_ctrl_c_cancels_a_query_and_keeps_the_trace(self):
        terminal = self.prompt()
        terminal.enter("CREATE TABLE kept AS SELECT id FROM trace;")
        for _ in range(2):
            endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n;"
            terminal.send(f"SELECT 'be' || 'gun'; {endless}\n")
            terminal.expect("begun")
            time.sleep(0.05)
            terminal.send(CTRL_C)
            self.assertRegex(terminal.expect(PROMPT), "cancelled|interrupted")
        self.assertEqual(terminal.enter("SELECT count(*) AS n FROM kept JOIN trace USING (id);")[-1], "2")

    def test_ctrl_c_drops_what_is_being_typed(self):
        terminal = self.prompt()
        terminal.send("SELECT 'never\n")
        terminal.expect("... ")
        terminal.send("more")
        terminal.expect("more")
        terminal.send(CTRL_C)
        terminal.expect(PROMPT)
        self.assertEqual(terminal.enter("SELECT 7 AS a;"), ["a", "-", "7"])

    def test_history_outlives_the_prompt_and_is_shared(self):
        first, second = self.prompt(), self.prompt()
        first.send("SELECT 6 * 7 -- the answer\n")
        first.expect("... ")
        first.enter("AS a;")
        second.enter("SELECT 'é' AS b;")
        self.assertEqual(first.enter(UP)[-1], "42")
        third = self.prompt()
        self.assertEqual(third.enter(UP + UP)[-1], "é")
        self.assertEqual((self.folder / ".tracelith_history").stat().st_mode & 0o077, 0)

    def test_tab_completes(self):
        terminal = self.prompt()
        terminal.enter(".mo\t cs\t")
        terminal.enter("CREATE TABLE my_notes AS SELECT 5 AS remark;")
        self.write("saved.sql", "SELECT 1 AS a;")
        for keys, lines in [
            ("sel\t max(regi\t) AS a FRO\t gpu_kerne\t;", ["a", "255"]),
            ("SELECT rema\t FROM my_\t;", ["remark", "5"]),
            ("SELECT 1 AS a FROM trace t, gpu AS g WHERE g.sm\t = 108 AND t.pa\t NOT NULL LIMIT 1;", ["a", "1"]),
            ("SELECT coale\tNULL, 3) AS a;", ["a", "3"]),
            ("\tSELECT 4 AS a;", ["a", "4"]),
            (".read sav\t", ["a", "1"]),
        ]:
            self.assertEqual(terminal.enter(keys), lines, keys)

    def test_tab_lists_the_columns_of_the_table_in_use(self):
        terminal = self.prompt()
        terminal.send("SELECT 1 FROM gpu_kernel k WHERE k.grid_\t")
        terminal.expect("\n")
        self.assertEqual(terminal.expect("\n").split(), ["grid_x", "grid_y", "grid_z"])

    def test_a_table_follows_the_width_of_the_terminal(self):
        terminal = self.prompt()
        terminal.enter("CREATE VIEW v AS SELECT printf('%.900c', 'k') AS name, 123456789 AS total;")
        for columns in (60, 100):
            terminal.resize(columns)
            lines = terminal.enter("SELECT * FROM v;")
            self.assertEqual([len(line) for line in lines[-3:]], [columns] * 3)
            self.assertTrue(lines[-1].endswith("k…  123456789"))

    def test_editing_goes_on_after_a_stop(self):
        terminal = self.prompt()
        terminal.send("SELECT 1 AS a FROM gpu_kerne")
        terminal.expect("gpu_kerne")
        terminal.process.send_signal(signal.SIGSTOP)
        os.waitpid(terminal.process.pid, os.WUNTRACED)
        modes = termios.tcgetattr(terminal.descriptor)
        modes[3] |= termios.ICANON | termios.ECHO  # as the user's shell leaves the terminal
        termios.tcsetattr(terminal.descriptor, termios.TCSANOW, modes)
        terminal.process.send_signal(signal.SIGCONT)
        terminal.expect("gpu_kerne")
        self.assertEqual(terminal.enter("\t LIMIT 1;"), ["a", "-", "1"])

    def test_timer_and_explain(self):
        terminal = self.prompt()
        terminal.enter(".timer on")
        self.assertRegex(terminal.enter("SELECT 1;")[-1], r"query \d+\.\d+ s")
        terminal.enter(".timer off")
        self.assertEqual(terminal.enter(".explain SELECT count(*) FROM slice;")[0], "plan")


class Screen(TerminalTest):
    def test_no_format_lets_a_control_character_through(self):
        sql = "SELECT 'a' || char(27, 93, 48, 59, 7, 155) || 'z' AS t; SELECT 'the' || 'end'"
        for name in ("table", "csv", "tsv", "json", "jsonl", "markdown"):
            shown = self.start(TRAINING, "--format", name, "--raw", "-e", sql).expect("theend")
            self.assertIn("\\u009bz", shown)
            self.assertNotRegex(shown, "[\x1b\x07\x9b]")

    def test_a_slow_load_shows_progress_and_then_erases_it(self):
        reading, writing = os.pipe()
        terminal = self.start("-", "-e", "SELECT 'the' || 'end'", stdin=reading)
        os.close(reading)
        events = b'{"ph":"X","name":"a","pid":1,"tid":1,"ts":1,"dur":1,"args":{"a":"%s"}},\n' % (b"a" * 4000) * 256
        with open(writing, "wb") as pipe:
            pipe.write(b"[")
            for _ in range(400):
                pipe.write(events)
                terminal.read(0.05)
                if b"loading" in terminal.unread:
                    break
            pipe.write(b'{"ph":"i","name":"b","pid":1,"tid":1,"ts":2}]')
        self.assertTrue(re.match(r"(loading [^\x1b]*\x1b\[K)+\x1b\[K", terminal.expect("theend")))
