"""`tracelith pvars`: the generated code is compiled against a stand-in for MVAPICH, and run."""

import os
import shutil
import subprocess
import unittest

from support import CORPUS, ROOT, TestCase, needs_corpus, query, run

SAMPLE = ROOT / "test/data/pvar/definitions.txt"
COMPILER = shutil.which(os.environ.get("CC", "cc"))
BEGIN, END = "=== BEGIN_MPI_T_MVP_PVAR_INFO_BLOCK ===\n", "=== END_MPI_T_MVP_PVAR_INFO_BLOCK ===\n"
FIELDS = {
    "type": "COUNTER",
    "module": "MVP",
    "datatype": "MPI_UNSIGNED_LONG",
    "name": "x",
    "verbosity": "V",
    "bind": "B",
    "flags": "F",
    "category": "C",
    "description": "D",
}
MAIN = """#include "mpiimpl.h"
void print_hex(const char *text, size_t size) {
    printf("\\t");
    for (size_t at = 0; at + 1 < size; at++) printf("%%02x", (unsigned char)text[at]);
}
int main(void) {
    MPIR_REGISTER_%(prefix)s_VARIABLES();
    %(body)s
    fprintf(stderr, "%%d", %(prefix)s_PVAR_COUNT);
    return 0;
}
"""


def variable(**changes):
    fields = {**FIELDS, **changes}
    return "  - " + "    ".join(f"{key} : {value}\n" for key, value in fields.items() if value is not None)


def block(*variables):
    return BEGIN + "pvars:\n" + "".join(variables) + END


def read_expected(name):
    return [line.split("\t") for line in (CORPUS / "pvar/expected" / name).read_text().splitlines()[1:]]


class PvarsCase(TestCase):
    def setUp(self):
        super().setUp()
        self.header, self.source = self.folder / "mvp_pvars.h", self.folder / "mvp_pvars.c"

    def generate(self, *arguments, **options):
        return run("pvars", f"--header={self.header}", "--c-file", self.source, *arguments, **options)

    def generate_from(self, text, *arguments, **options):
        return self.generate(self.write("in.txt", text), *arguments, **options)


@unittest.skipUnless(COMPILER, "there is no C compiler")
class GeneratedCode(PvarsCase):
    def execute(self, body="", prefix="MVP", enabled=True):
        main = self.write("main.c", MAIN % {"prefix": prefix, "body": body})
        flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wmissing-prototypes", "-Werror"]
        flags += [f"-DENABLE_PVAR_{prefix}=1"] * enabled + [f"-I{ROOT}/test/cli/pvars", f"-I{self.header.parent}"]
        subprocess.run([COMPILER, *flags, main, self.source, "-o", self.folder / "main"], check=True)
        return subprocess.run([self.folder / "main"], capture_output=True, text=True, check=True)

    def registered(self, **options):
        done = self.execute(**options)
        rows = [line.split("\t") for line in done.stdout.splitlines()]
        self.assertEqual(int(done.stderr), len(rows))
        return [row[:-2] + [bytes.fromhex(cell).decode() for cell in row[-2:]] for row in rows]

    @needs_corpus
    def test_registers_what_mvapichs_script_does_from_the_default_paths(self):
        shutil.copytree(CORPUS / "pvar/mvapich-4.0/src/mpi_t", self.folder / "src/mpi_t", copy_function=shutil.copyfile)
        self.header, self.source = self.folder / "src/include/mvp_pvars.h", self.folder / "src/util/mvp_pvars.c"
        self.header.parent.mkdir()
        self.source.parent.mkdir()
        done = run("pvars", cwd=self.folder)
        self.assertEqual(done.stdout + done.stderr, "")
        self.assertEqual(self.registered(), read_expected("mvapich-4.0.tsv"))
        self.assertEqual(self.registered(enabled=False), [])

    @needs_corpus
    def test_each_case_gets_correct_code_or_a_clear_error(self):
        errors = {
            "array_no_size": [":3: error: pvar x has no size"],
            "bad_datatype": [":5: error: pvar x: the datatype 'MPI_UNSIGNED' is unknown"],
            "bad_type": [":3: error: pvar x: the type 'STATE' is unknown"],
            "bad_yaml": [":3: error: expected lines of the form `key : value`"],
            "both_bad": [":3: error: pvar x: the type 'STATE'", ":5: error: pvar x: the datatype 'MPI_FLOAT'"],
            "cat_no_desc": [":3: error: category Cat has no description"],
            "dup_name": [":15: error: duplicate pvar name x; the first is at "],
            "level_no_initval": [":3: error: pvar x has no initval"],
            "no_bind": [":3: error: pvar x has no bind"],
            "no_block": [": error: no pvar is defined here"],
            "no_name": [":3: error: pvar (no name) has no name"],
            "timer_bad_datatype": [":5: error: pvar x: the datatype 'MPI_FLOAT'"],
        }
        plain = [("x", "Cat", "Some text")]
        results = {
            "colon": [("x", "Cat", "a: b")],
            "comment": [("x", "Cat", "text")],
            "crlf": [("x", "Cat", "one two")],
            "dup_key": [("y", "Cat", "Some text")],
            "empty_value": [("x", "Cat", "")],
            "extra_key": plain,
            "folded": [("x", "Cat", "line one line two after blank deeper end")],
            "folded_keep": [("x", "Cat", "one two\n")],
            "literal": [("x", "Cat", "one\ntwo")],
            "no_end": plain,
            "quoted": [("x", "a\tb", "it's")],
            "quotes": [("x", "Cat", 'Say "hi" 100%d a\\b')],
            "two_blocks": [("first", "Cat", "Some text"), ("second", "Cat", "Some text")],
        }
        cases = CORPUS / "pvar/cases"
        for name, messages in errors.items():
            with self.subTest(name):
                stderr = self.generate(cases / f"{name}.txt", status=1).stderr
                for message in messages:
                    self.assertIn(f"{name}.txt{message}", stderr)
                self.assertEqual(list(self.folder.iterdir()), [])
        for name, rows in results.items():
            with self.subTest(name):
                self.generate(cases / f"{name}.txt")
                self.assertEqual([(row[1], *row[-2:]) for row in self.registered()], rows)
        self.generate(cases / "all_types.txt")
        self.assertEqual(self.registered(), read_expected("all_types.tsv"))

    def test_macros_count_when_enabled_and_vanish_when_not(self):
        self.generate(SAMPLE)
        uses = """MVP_COLL_PVAR_UPDATE_START(bcast_calls, bcast_time) MVP_COLL_PVAR_UPDATE_END(bcast_time);
            MVP_COLL_PVAR_UPDATE_START(bcast_calls, bcast_time);
            for (int tag = -1; tag <= 6; tag++) { MVP_MPIC_PVAR_BYTE_COUNTER(sent_bytes, tag, 1 + 2, 8) }"""
        prints = """printf("%llu %g %llu", PVAR_COUNTER_bcast_calls, PVAR_TIMER_bcast_time.start,
                           PVAR_TIMER_bcast_time.count);
            for (int slot = 0; slot < 7; slot++) printf(" %lu", PVAR_COUNTER_sent_bytes[slot]);"""
        self.assertEqual(self.execute(uses + prints).stdout.splitlines()[-1], "2 2 1 72 24 24 24 24 24 0")
        self.assertEqual(self.registered(body=uses, enabled=False), [])

    def test_strings_keep_every_byte(self):
        texts = ['"??/ ??= \\\\ \\" \\0 1\\x017\\r"', "[old] {a}: *é* it's 50% /* */ `b`:", "'a # b'"]
        self.generate_from(block(*(variable(name=f"v{at}", description=text) for at, text in enumerate(texts))))
        self.assertEqual([row[-1] for row in self.registered()], ['??/ ??= \\ " \0 1\x017\r', texts[1], "a # b"])

    def test_namespace_replaces_the_prefix(self):
        text = block(variable(), variable(name="y", module="NEM"))
        self.generate_from(text, "--namespace=MV2", "--alt-namespace", "OLD")
        self.assertEqual([row[3] for row in self.registered(prefix="MV2")], ["MV2", "NEM"])
        code = self.header.read_text() + self.source.read_text()
        self.assertNotIn("MVP", code.replace("MVP_PVARS_H_INCLUDED", ""))
        self.assertNotIn("OLD", code)

    def test_odd_paths_give_valid_code(self):
        (self.folder / "a*").mkdir()
        odd = self.write("a*/in.txt", block(variable()))
        self.generate(odd, "--header", self.folder / "2 c++.h")
        self.header.write_text('#include "2 c++.h"\n#include "2 c++.h"\n')
        self.assertEqual(len(self.registered()), 1)


class Command(PvarsCase):
    def test_all_errors_are_reported_and_outputs_stay(self):
        self.header.write_text("old")
        text = block(
            variable(bind=None),
            variable(name="a b", type="GAUGE"),
            variable(type="COUNTER_ARRAY", size=0),
            variable(name="z", flags="A, B"),
        )
        done = self.generate_from(text, self.folder / "absent", "--readme-file", self.folder / "no/such.md", status=1)
        for message in [
            "in.txt:3: error: pvar x has no bind",
            "in.txt:11: error: pvar a b: the type 'GAUGE' is unknown",
            "in.txt:14: error: pvar a b: the name 'a b' is not part of a C name",
            "in.txt:23: error: duplicate pvar name x",
            "in.txt:29: error: pvar x: the size '0' is no whole number above 0",
            "in.txt:36: error: pvar z: the flags 'A, B' is no C expression",
            "absent: error: cannot be read",
            "such.md: cannot be written",
            "8 errors; nothing was written",
        ]:
            self.assertIn(message, done.stderr)
        self.assertEqual(self.header.read_text(), "old")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["in.txt", "mvp_pvars.h"])

    def test_one_bad_output_leaves_the_others(self):
        self.header.write_text("old")
        copy = self.write("in.txt", SAMPLE.read_bytes())
        causes = {
            self.folder: "directory",
            self.folder / "a/b.c": "No such",
            copy: "an input",
            self.header: "two outputs",
        }
        for path, cause in causes.items():
            self.assertIn(cause, self.generate(copy, "--c-file", path, status=1).stderr)
            self.assertEqual(self.header.read_text(), "old")
        self.assertEqual(copy.read_bytes(), SAMPLE.read_bytes())

    def test_outputs_may_be_links_and_pipes(self):
        real = self.write("real.h", "old")
        self.header.symlink_to(real)
        self.assertIn("PVAR_LEVEL_buffer_fill;", self.generate(SAMPLE, "--c-file", "/dev/stdout").stdout)
        self.assertTrue(self.header.is_symlink())
        self.assertIn("#define MVP_PVAR_COUNT 4", real.read_text())

    def test_yaml_errors_name_their_line_and_spare_other_blocks(self):
        stray = variable().replace("    bind", "       bind")
        done = self.generate_from("\n# note\n" + block("\n", stray) + block(variable(flags=None)), status=1)
        self.assertIn("in.txt:11: error: this is no valid YAML", done.stderr)
        self.assertIn("in.txt:18: error: pvar x has no flags", done.stderr)
        self.assertIn("nested more than 512", self.generate_from(BEGIN + "pvars: " + "[" * 9999, status=1).stderr)

    def test_warnings(self):
        self.assertEqual(self.generate_from(block(variable())).stderr, "")
        declared = BEGIN + "categories:\n- name: B\n  description: b\n" + END
        text = block(variable(), variable(name="y", datatype="MPI_INT"), variable(name="z", category="B")) + declared
        lines = self.generate_from(text).stderr.splitlines()
        self.assertEqual(len(lines), 2)
        self.assertIn("in.txt:10: warning: the category 'C' is used but not declared", lines[0])
        self.assertIn("in.txt:12: warning: pvar y will stop MVAPICH", lines[1])

    def test_source_date_epoch(self):
        for seconds, date in [("0", "Thu Jan  1 00:00:00 1970 UTC"), ("1700000000", "Tue Nov 14 22:13:20 2023 UTC")]:
            self.generate(SAMPLE, env={**os.environ, "SOURCE_DATE_EPOCH": seconds, "TZ": "EST5"})
            self.assertIn(date, self.header.read_text())
            self.assertIn(date, self.source.read_text())
        done = self.generate(SAMPLE, env={**os.environ, "SOURCE_DATE_EPOCH": "today"}, status=1)
        self.assertIn("SOURCE_DATE_EPOCH", done.stderr)

    def test_reference_and_debug_with_abbreviated_flags(self):
        done = self.generate(SAMPLE, f"--read={self.folder}/README", "--deb")
        self.assertIn('    description: "Seconds spent in MPI_Bcast"\n', done.stdout)
        broadcast, transport = (self.folder / "README").read_text().split("\n## ")[1:]
        self.assertTrue(broadcast.startswith("Broadcast\n\nCalls of MPI_Bcast\n"))
        self.assertIn("| `bcast_time` | TIMER | Seconds spent in MPI_Bcast | MPI_DOUBLE |", broadcast)
        self.assertIn("| `sent_bytes` | COUNTER_ARRAY of 8 |", transport)
        self.assertIn("READONLY \\| MPIR", transport)


class AsTraces(TestCase):
    def test_tables(self):
        self.assertEqual(
            query(SAMPLE, "SELECT id, name, type, size, initval, description, line FROM pvar"),
            [
                (0, "bcast_calls", "COUNTER", None, None, 'Calls: all of them, "large" or not', 9),
                (1, "bcast_time", "TIMER", None, None, "Seconds spent in MPI_Bcast", 19),
                (2, "sent_bytes", "COUNTER_ARRAY", 8, None, "Bytes sent, by tag", 37),
                (3, "buffer_fill", "LEVEL", None, 0.25, "How full the eager buffers are", 48),
            ],
        )
        self.assertEqual(
            query(SAMPLE, "SELECT name, file, line FROM pvar_category"),
            [("Broadcast", str(SAMPLE), 5), ("Transport", str(SAMPLE), 34)],
        )

    def test_lax_spellings(self):
        clean = block(variable(description="a: b"), variable(name="y", type="COUNTER_ARRAY", size="N + 1"))
        spellings = [
            clean.replace("\n", "\r\n"),
            clean.replace("\n", "\r"),
            clean.replace("\n  ", "\n\t").replace(" : ", "\t:\t"),
            clean.replace("\n  ", "\n").replace("\n", "  # why\n"),
            clean.replace("pvars:", "---\npvars:  "),
        ]
        for text in spellings:
            rows = query(self.write("in.txt", text), "SELECT name, description, size FROM pvar", "--strict")
            self.assertEqual(rows, [("x", "a: b", None), ("y", "D", "N + 1")], text)

    def test_faulty_definitions_load_with_an_issue(self):
        path = self.write("in.txt", block(variable(bind=None)))
        self.assertEqual(query(path, "SELECT name, bind FROM pvar"), [("x", None)])
        self.assertEqual(
            query(path, "SELECT kind, message FROM load_issue"), [("missing_field", "line 3: pvar x has no bind")]
        )

    def test_what_libyaml_may_hold_is_bounded(self):
        def load(content, status=0):
            path = self.write("in.txt", content)
            return run(path, "-e", "SELECT length(description) FROM pvar", status=status)

        self.assertEqual(load(block(variable(description="x" * 2**20))).stdout.split()[-1], str(2**20))
        self.assertIn(
            "line 11: a value passes the limit of 1 MiB", load(block(variable(description="x" * 2**21)), 1).stderr
        )
        self.assertIn("line 2: %TAG", load(BEGIN + "%TAG !a! b\n---\npvars:\n" + variable(), 1).stderr)
        self.assertIn("512 deep", load(BEGIN + "other:\n" + "- " * 100_000 + "a", 1).stderr)
        laughs = "".join(f"l{n + 1}:\n  &l{n + 1} [{f'*l{n}, ' * 9}a]\n" for n in range(50))
        done = load(BEGIN + "l0: &l0 a\n" + laughs + "pvars:\n" + variable() + "  - *l50\n" + END)
        self.assertEqual(done.stdout.split()[1:], ["1"])

    @needs_corpus
    def test_mvapich(self):
        rows = query(CORPUS / "pvar/mvapich-4.0/src/mpi_t", "SELECT type, name, category, description FROM pvar")
        expected = [(row[0], row[1], *row[-2:]) for row in read_expected("mvapich-4.0.tsv")]
        self.assertEqual(sorted(rows), sorted(expected))
