"""The program in pipelines: what it writes reads back, and it ends well when it cannot write."""

import csv
import io
import json
import os
import random
import re
import resource
import signal
import subprocess
import unittest

import support
from support import PROGRAM, ROOT, query, run

TRAINING = ROOT / "examples" / "training"
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
ENDLESS = NUMBERS + "SELECT i FROM n"
FORMATS = ["table", "csv", "tsv", "json", "jsonl", "markdown"]


def values(texts):
    return "VALUES " + ", ".join(f"(CAST(x'{text.hex()}' AS TEXT), 1)" for text in texts)


class Output(support.TestCase):
    def test_any_text_reads_back(self):
        chance = random.Random(1)
        pieces = ["a", "long plain words", *"\",\\\t\n\r \x1b\x7f\x85\u2028é行😀='|"]
        texts = ["".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(400)]
        sql = self.write("texts.sql", values(text.encode() for text in texts))

        def output(name):
            return run(TRAINING, "-q", sql, "--format", name, "--raw").stdout

        self.assertEqual([row[0] for row in csv.reader(io.StringIO(output("csv"), newline=""))][1:], texts)
        self.assertEqual([row["column1"] for row in json.loads(output("json"))], texts)
        self.assertEqual([json.loads(line)["column1"] for line in output("jsonl").splitlines()], texts)
        escapes = {"t": "\t", "n": "\n", "r": "\r", "\\": "\\"}
        cells = [line.split("\t")[0] for line in output("tsv").split("\n")[1:-1]]
        self.assertEqual([re.sub(r"\\(.)", lambda found: escapes[found[1]], cell) for cell in cells], texts)

    def test_any_bytes_give_valid_utf8(self):
        chance = random.Random(2)
        sql = self.write("bytes.sql", values(chance.randbytes(chance.randrange(40)) for _ in range(400)))
        for name in FORMATS:
            self.assertIn("\ufffd", run(TRAINING, "-q", sql, "--format", name, "--width", "30").stdout)

    def test_a_table_fits_any_width(self):
        sql = "SELECT name, id, short_name, name || name AS twice, rank FROM gpu_kernel LIMIT 5"
        for width in (8, 21, 40, 79, 200):
            lines = run(TRAINING, "-e", sql, "--format", "table", "--width", width).stdout.splitlines()
            self.assertLessEqual(max(map(len, lines)), width)

    def test_a_long_table_loses_no_row_and_repeats_its_header_when_it_widens(self):
        lines = run(TRAINING, "-e", ENDLESS + " LIMIT 250000", "--format", "table").stdout.split()
        self.assertEqual([int(line) for line in lines if line.isdigit()], list(range(1, 250001)))
        self.assertEqual(lines.count("i"), 2)

    def test_time_has_a_line_for_the_load_and_for_each_statement(self):
        stderr = run(TRAINING, "--time", "-e", "SELECT 1; SELECT 2;", "-e", "SELECT 3").stderr
        self.assertRegex(stderr, r"\Aload \d+\.\d+ s\n(query \d+\.\d+ s\n){3}\Z")

    def test_help_and_version(self):
        self.assertRegex(run("--version").stdout, r"\Atracelith \d+\.\d+\.\d+\n\Z")
        overview = run("--help").stdout
        self.assertLessEqual(max(map(len, overview.splitlines())), 80)
        for command in re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE):
            self.assertIn(f"tracelith {command}", run("--help", command).stdout)


class Loading(support.TestCase):
    def test_a_repair_is_a_warning_or_with_strict_an_error(self):
        cut = self.write("cut\x1b.json", (TRAINING / "rank0.json").read_bytes()[:100_000])
        done = run(cut, "-e", "SELECT count(*) > 0 AS loaded FROM slice")
        self.assertEqual(done.stdout, "loaded\n1\n")
        self.assertIn("cut\\x1b.json: ", done.stderr)
        self.assertEqual(run(cut, "-e", "SELECT 1", "--strict", status=1).stdout, "")

    def test_sql_files_as_editors_save_them(self):
        sql = "-- é\n.mode tsv\nSELECT 'é' AS a,\n2 AS b;\n.quit"
        for content in (sql.encode("utf-8-sig"), sql.replace("\n", "\r\n").encode()):
            self.assertEqual(run(TRAINING, "-q", self.write("à b.sql", content)).stdout, "a\tb\né\t2\n")
        self.assertIn("UTF-16", run(TRAINING, "-q", self.write("wide.sql", sql.encode("utf-16")), status=1).stderr)

    def test_a_missing_file_is_one_line(self):
        self.assertRegex(run("missing.json", "-e", "SELECT 1", status=1).stderr, r"\Atracelith: missing.json: .*\n\Z")

    def test_the_options_reach_the_loader(self):
        steps = "SELECT count(*) FROM step JOIN slice ON slice.id = slice_id WHERE name = 'forward'"
        self.assertEqual(query(TRAINING, steps, "--step-pattern", "^forward$"), [(8,)])
        flash = "SELECT DISTINCT is_comm FROM gpu_kernel WHERE name LIKE '%flash%'"
        self.assertEqual(query(TRAINING, flash, "--comm-pattern", "FLASH", "--threads", "1", "--no-fast-paths"), [(1,)])
        self.assertEqual(query(TRAINING, flash, "--max-memory", "1.5GiB"), [(0,)])
        self.assertIn("memory", run(TRAINING, "-e", "SELECT 1", "--max-memory", "8K", status=1).stderr)


class Streams(support.TestCase):
    def start(self, *arguments, **options):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen([PROGRAM, TRAINING, *arguments], **{**streams, **options})
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def test_a_closed_pipe_ends_an_endless_query_quietly(self):
        for name in FORMATS:
            process = self.start("-e", ENDLESS, "--format", name)
            process.stdout.readline()
            process.stdout.close()
            self.assertEqual((process.wait(60), process.stderr.read()), (0, b""))

    @unittest.skipUnless(os.path.exists("/dev/full"), "there is no /dev/full")
    def test_a_full_disk_is_an_error(self):
        for arguments in (["-e", "SELECT 1"], ["-e", ENDLESS], ["-e", ".help"], ["--help"]):
            with open("/dev/full", "wb") as full:
                process = self.start(*arguments, stdout=full)
            self.assertEqual(process.wait(60), 1)
            self.assertRegex(process.stderr.read(), rb"\Atracelith: standard output: cannot write: No space.*\n\Z")

    def test_a_file_size_limit_is_an_error(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        done = run(TRAINING, "-e", f".output {self.folder}/big.csv", "-e", ENDLESS, preexec_fn=limit, status=1)
        self.assertRegex(done.stderr, r"\Atracelith: .*big.csv: cannot write: .*\n\Z")

    def test_a_closed_standard_output_is_an_error(self):
        self.assertIn("cannot write", run(TRAINING, "-e", "SELECT 1", preexec_fn=lambda: os.close(1), status=1).stderr)

    def test_a_pipe_that_does_not_block_loses_nothing(self):
        done = run(TRAINING, "-e", ENDLESS + " LIMIT 300000", preexec_fn=lambda: os.set_blocking(1, False))
        self.assertEqual(done.stdout.count("\n"), 300001)

    def test_each_statement_on_standard_input_is_answered_before_the_next_comes(self):
        process = self.start("--format", "jsonl")
        for number in range(3):
            process.stdin.write(b"SELECT %d AS n;\n" % number)
            process.stdin.flush()
            self.assertEqual(json.loads(process.stdout.readline()), {"n": number})

    def test_ctrl_c_ends_a_script(self):
        arguments = "-e", "SELECT 1", "-e", NUMBERS + "SELECT count(*) FROM n"
        process = self.start(*arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(60), -signal.SIGINT)
