"""What was released stays: test/interface/tracelith.txt is held against the header and the program.

UPDATE_INTERFACE=1 adds what is new to the listing. It never removes anything.
"""

import csv
import json
import os
import re
import unittest

from support import ROOT, query, run

LISTING = ROOT / "test" / "interface" / "tracelith.txt"
TRACE = ROOT / "examples" / "training"
INTRODUCTION = """\
# The public names of the C library, the command line and SQL; test/cli/test_interface.py keeps this true.
# Lines may be added. Fields and columns also keep their order, so new ones come last.
"""
ORDERED = ("struct", "table", "view", "report", "result")
INTERNAL = ("tl_", "nsys_")


def rows(*arguments):
    return json.loads(run(*arguments, "--format", "json").stdout)


def header():
    text = re.sub(r"/\*.*?\*/", "", (ROOT / "include" / "tracelith.h").read_text(), flags=re.DOTALL)
    text = re.sub(r"\s+", " ", re.sub(r"^#.*", "", text, flags=re.MULTILINE))
    yield "C functions", re.findall(r"TL_API (.*?);", text)
    for name, values in re.findall(r"typedef enum (\w+) \{(.*?)\}", text):
        yield f"enum {name}", re.findall(r"\w+ = \d+", values)
    for name, fields in re.findall(r"typedef struct (\w+) \{(.*?)\} \1;", text):
        fields = [field.strip(" }").replace("union { ", "") for field in fields.split(";")]
        yield f"struct {name}", [field for field in fields if field and "reserved[" not in field]


def command_line():
    overview = run("--help").stdout
    for command in ["", *re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE)]:
        text = run(*command.split(), "--help").stdout
        options = re.findall(r"^  (-., |    )(--[a-z-]+)( \S)?", text, re.MULTILINE)
        flags = [f"{flag} VALUE" if value else flag for _, flag, value in options]
        yield f"command tracelith {command}".strip(), flags + [short[:2] for short, _, _ in options if short.strip()]
    yield "dot commands", re.findall(r"^\.[a-z]+", run(TRACE, "-e", ".help").stdout, re.MULTILINE)
    yield "values of --format", run("report", "--format=?", status=1).stderr.split(" are ")[1].strip().split(", ")
    refusal = run("diff", "a", "b", "--by=?", status=1).stderr
    yield "values of --by", re.split(", | and ", re.search("none of (.*);", refusal)[1])
    yield "result of diff", list(rows("diff", TRACE, TRACE)[0])
    yield "result of report", list(rows("report")[0])
    yield "result of .tables", list(rows(TRACE, "-e", ".tables")[0])
    yield "result of .schema", list(rows(TRACE, "-e", ".schema")[0])


def schema():
    reports = {report["name"].replace(":", "_"): report["name"] for report in rows("report")}
    columns = rows(TRACE, "-e", ".schema")
    for table in rows(TRACE, "-e", ".tables"):
        own = [column for column in columns if column["table"] == table["name"]]
        # The descriptions must be of the columns that a query really gets.
        (heading,) = csv.reader(run(TRACE, "-e", f'SELECT * FROM "{table["name"]}" LIMIT 0').stdout.splitlines())
        assert heading == [column["column"] for column in own], table["name"]
        lines = [f"{column['column']}: {column['type']} {column['unit'] or ''}".strip() for column in own]
        yield f"{table['kind']} {reports.get(table['name'], table['name'])}", lines


def functions():
    """Those that the manual has, since SQLite's own depend on how it was built."""
    page = (ROOT / "docs" / "sql.md").read_text(encoding="utf-8")
    names = sorted(name for name in set(re.findall(r"`(\w+)\(", page)) if not name.startswith(INTERNAL))
    known = query(TRACE, "SELECT DISTINCT name, narg FROM pragma_function_list WHERE NOT builtin ORDER BY 1, 2")
    yield "SQL functions", [f"{name}/{count}" for name, count in known if name in names]
    modules = {name for (name,) in query(TRACE, "SELECT name FROM pragma_module_list")}
    tables = {table["name"] for table in rows(TRACE, "-e", ".tables")}
    for name in (name for name in names if name in modules - tables and not name.startswith("json_")):
        yield (
            f"result of {name}()",
            [column for (column,) in query(TRACE, f"SELECT name FROM pragma_table_info('{name}')")],
        )


def read_listing():
    sections = re.findall(r"^([^ #\n].*)\n((?:    .*\n)*)", LISTING.read_text(), re.MULTILINE)
    return {title: [line[4:] for line in lines.splitlines()] for title, lines in sections}


def missing(wanted, found):
    for title, lines in wanted.items():
        have = found.get(title, [])
        for place, line in enumerate(lines):
            if line not in (have[place : place + 1] if title.startswith(ORDERED) else have):
                yield f"{title}: {line}"


class Interface(unittest.TestCase):
    def test_the_listing_is_what_is_offered(self):
        found = dict([*header(), *command_line(), *functions(), *schema()])
        self.assertEqual([title for title, lines in found.items() if not lines], [])
        lost = list(missing(read_listing(), found))
        self.assertFalse(lost, "released names are lost, changed or moved:\n" + "\n".join(lost))
        if os.environ.get("UPDATE_INTERFACE"):
            sections = (title + "".join(f"\n    {line}" for line in lines) + "\n" for title, lines in found.items())
            LISTING.write_text("\n".join([INTRODUCTION, *sections]))
        new = list(missing(found, read_listing()))
        self.assertFalse(new, "not yet listed; run this test with UPDATE_INTERFACE=1:\n" + "\n".join(new))

    def test_a_loss_or_a_move_is_noticed(self):
        listed = {"command a": ["-x", "-y"], "report b": ["ts", "dur"]}
        self.assertEqual(list(missing(listed, {"command a": ["-y", "-z", "-x"], "report b": ["ts", "dur", "id"]})), [])
        found = {"command a": ["-x"], "report b": ["ts", "id", "dur"]}
        self.assertEqual(list(missing(listed, found)), ["command a: -y", "report b: dur"])
        self.assertEqual(len(list(missing(listed, {}))), 4)
