"""`cmake --install`, and what people do with its files. The installation is moved first, as a .tar.gz would be."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import PROGRAM, ROOT

BUILD = Path(PROGRAM).resolve().parent
TRAINING = ROOT / "examples" / "training"
EXAMPLE = ROOT / "examples" / "c"


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, check=False, **options)
    if done.returncode:
        raise AssertionError(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def setting(name):
    cache = BUILD / "CMakeCache.txt"
    found = re.search(rf"^{name}:\w+=(.*)", cache.read_text() if cache.exists() else "", re.MULTILINE)
    return found[1] if found else ""


@unittest.skipUnless(setting("CMAKE_COMMAND"), "the program is not in a build folder")
@unittest.skipIf(setting("TL_SANITIZE"), "a sanitized library is not for installing")
class Installation(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="tracelith-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        output(setting("CMAKE_COMMAND"), "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved")
        cls.libraries = cls.prefix / setting("CMAKE_INSTALL_LIBDIR")
        cls.environment = {**os.environ, "PATH": f"{cls.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    def check_example(self, program):
        lines = output(program, TRAINING).splitlines()
        self.assertEqual(len(lines), 5)
        self.assertRegex("\n".join(lines), r"\d ms +16 calls  ncclDevKernel_AllReduce")

    def test_the_example_builds_with_the_cmake_package(self):
        cmake, build = setting("CMAKE_COMMAND"), self.folder / "example"
        compiler = f"-DCMAKE_C_COMPILER={setting('CMAKE_C_COMPILER')}"
        generator = f"-G{setting('CMAKE_GENERATOR')}"
        output(cmake, "-S", EXAMPLE, "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}", compiler, generator)
        output(cmake, "--build", build)
        self.check_example(build / "top_kernels")
        self.check_example(build / "top_kernels_static")

    def test_the_example_builds_with_pkg_config(self):
        environment = {**os.environ, "PKG_CONFIG_PATH": str(self.libraries / "pkgconfig")}
        for static in (False, True):
            flags = shlex.split(
                output("pkg-config", "--cflags", "--libs", *["--static"] * static, "tracelith", env=environment)
            )
            flags[flags.index("-ltracelith")] = self.libraries / "libtracelith.a" if static else "-ltracelith"
            flags += ["-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-Wl,-rpath,{self.libraries}"]
            output(setting("CMAKE_C_COMPILER"), EXAMPLE / "top_kernels.c", *flags, "-o", self.folder / "top")
            self.check_example(self.folder / "top")

    def test_the_code_in_the_manual_runs(self):
        query, arrow = re.findall(r"```c\n(.*?)```", (ROOT / "docs" / "c-api.md").read_text(), re.DOTALL)
        arrow = arrow.replace("/* ... */", 'printf("%" PRId64 " rows\\n", batch.length);')
        body = query.replace('"traces/"', f'"{TRAINING}"').replace("tl_close(", arrow + "tl_close(")
        headers = ["<inttypes.h>", "<stdio.h>", "<tracelith.h>", f'"{ROOT}/src/api/arrow_abi.h"']
        source = self.folder / "manual.c"
        source.write_text("".join(f"#include {name}\n" for name in headers) + f"int main(void) {{\n{body}}}\n")
        flags = [f"-I{self.prefix}/include", f"-L{self.libraries}", f"-Wl,-rpath,{self.libraries}", "-ltracelith"]
        output(setting("CMAKE_C_COMPILER"), source, "-Wall", "-Werror", *flags, "-o", self.folder / "manual")
        self.assertEqual(output(self.folder / "manual"), "440 kernels\n440 rows\n")

    @unittest.skipUnless(shutil.which("c++"), "there is no C++ compiler")
    def test_the_header_is_valid_cplusplus(self):
        output("c++", "-fsyntax-only", "-pedantic-errors", "-Wall", "-xc++", self.prefix / "include" / "tracelith.h")

    @unittest.skipUnless(os.uname().sysname == "Linux", "needs GNU nm")
    def test_the_shared_library_exports_the_header_and_nothing_else(self):
        header = (self.prefix / "include" / "tracelith.h").read_text()
        declared = re.findall(r"^TL_API [^(]*?(tl_\w+)\(", header, re.MULTILINE)
        symbols = output("nm", "-D", "--defined-only", self.libraries / "libtracelith.so.0").splitlines()
        self.assertEqual(sorted(line.split()[-1] for line in symbols), sorted(declared))

    @unittest.skipUnless(os.uname().sysname == "Linux", "needs GNU nm")
    def test_the_static_library_keeps_to_its_prefix(self):
        symbols = output("nm", "-g", "--defined-only", self.libraries / "libtracelith.a").splitlines()
        names = [line.split()[2] for line in symbols if len(line.split()) == 3]
        self.assertEqual([name for name in names if not name.startswith("tl_")], [])

    def test_the_manual_page_has_every_command_and_option(self):
        path = self.prefix / "share" / "man" / "man1" / "tracelith.1"
        page = path.read_text(encoding="utf-8").replace("\\-", "-")
        program = self.prefix / "bin" / "tracelith"
        commands = re.findall(r"^  ([a-z]+)  ", output(program, "--help"), re.MULTILINE)
        self.assertEqual(re.findall(r"^\.SS (.*)", page, re.MULTILINE), commands)
        for command in [[], *([name] for name in commands)]:
            for option in re.findall(r"^  (?:-., |    )(--[a-z-]+)", output(program, *command, "--help"), re.MULTILINE):
                self.assertRegex(page, rf"\\fB(-., )?{option}\b")
        if shutil.which("groff"):
            self.assertEqual(subprocess.run(["groff", "-man", "-ww", "-z", path], capture_output=True).stderr, b"")

    @unittest.skipUnless(shutil.which("bash"), "there is no bash")
    def test_bash_completes(self):
        script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                    _tracelith "$1" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
                    echo "${COMPREPLY[*]}" """
        completions = self.prefix / "share" / "bash-completion" / "completions" / "tracelith"
        for words, expected in [
            ("rep", "report"),
            ("--threads 2 rep", "report"),
            ("mov", "moved"),
            ("a.json --ma", "--max-memory"),
            ("a.json --ran", ""),
            ("report --ran", "--range --rank"),
            ("a.json --format j", "json jsonl"),
            ("report --format = nvprofc", "nvprofcsv"),
            ("report nvtx_sum,osrt_", "nvtx_sum,osrt_sum"),
            ("report nvtx_sum osrt_", ""),
        ]:
            command = ["bash", "-c", script, "bash", completions, "tracelith", *words.split()]
            self.assertEqual(output(*command, env=self.environment, cwd=self.folder).strip(), expected, words)

    @unittest.skipUnless(shutil.which("zsh"), "there is no zsh")
    def test_zsh_completes(self):
        # Completion runs only in the line editor, so an inner shell gets a terminal, and prints each line it is given.
        script = r"""
            zmodload zsh/zpty; zpty inner zsh -f -i
            zpty -w inner "fpath=($1 \$fpath); autoload compinit; compinit -u -D; bindkey -e"
            zpty -w inner 'show() { print -r -- "<<$BUFFER>""> "; BUFFER= }; zle -N show'
            zpty -w inner 'bindkey "^G" show; print re""ady'
            zpty -r inner line '*ready*'
            for keys in ${@[2,-1]}; do
                zpty -w -n inner "tracelith $keys"$'\t\a'
                zpty -r inner line '*<<*>>*'; print -r -- ${${line##*<<}%%>>*}
            done
            zpty -d inner"""
        cases = {"rep": "report", "a --format mar": "a --format markdown", "a --stri": "a --strict"}
        cases |= {"report osrt_": "report osrt_sum", "report --format pre": "report --format pretty"}
        functions = self.prefix / "share" / "zsh" / "site-functions"
        shown = output("zsh", "-f", "-c", script, "zsh", functions, *cases, env=self.environment, cwd=self.folder)
        self.assertEqual([line.strip() for line in shown.splitlines()], [f"tracelith {end}" for end in cases.values()])
