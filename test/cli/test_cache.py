"""--cache: images of the loaded tables, and what does not fit in memory."""

import json
import os
import random
import resource
import shutil
import signal
import struct
import subprocess
from pathlib import Path

from support import PROGRAM, ROOT, TestCase, run

DATA = ROOT / "test" / "data"
EVERYTHING = """SELECT * FROM slice; SELECT * FROM slice_arg; SELECT * FROM gpu_kernel; SELECT * FROM collective;
                SELECT * FROM sched_slice; SELECT * FROM counter; SELECT * FROM load_issue; SELECT * FROM trace"""
BOOT = Path("/proc/sys/kernel/random/boot_id")
NAMES = "SELECT group_concat(name) FROM slice"


def events(*names):
    return json.dumps([{"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": 1, "dur": 1} for name in names])


def flip(path, offset):
    """Changes one bit, and puts the times back as far as a program can."""
    before = path.stat()
    with path.open("r+b") as file:
        (byte,) = os.pread(file.fileno(), 1, offset)
        os.pwrite(file.fileno(), bytes([byte ^ 1 << offset % 8]), offset)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def hide_change(image):
    """Gives the seal the image's time of change, as if the disk had changed the bytes by itself."""
    with image.with_suffix(".seal").open("r+b") as seal:
        os.pwrite(seal.fileno(), struct.pack("=2q", *divmod(image.stat().st_ctime_ns, 10**9)), 24)


def reboot(image):
    """Gives the seal the id of another boot."""
    seal = image.with_suffix(".seal")
    flip(seal, seal.read_bytes().index(BOOT.read_bytes()))


class Cache(TestCase):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "kept" / "here"
        self.trace = self.folder / "trace.json"
        self.trace.write_text(events("one"))

    def ask(self, *arguments, sql=NAMES):
        return run(*arguments, "--cache", self.cache, "-e", sql)

    def names(self, *arguments):
        return self.ask(*arguments).stdout.splitlines()[1]

    def images(self):
        """Each with what tells it from a new one of its name."""
        return {path: (path.stat().st_ino, path.stat().st_ctime_ns) for path in self.cache.glob("*.image")}

    def test_an_image_is_used_and_gives_the_same(self):
        for traces in (ROOT / "examples/training", ROOT / "examples/gpt/bf16.json.zst", DATA / "ftrace", DATA / "nsys"):
            expected = run(traces, "-e", EVERYTHING)
            first = self.ask(traces, sql=EVERYTHING)
            written = self.images()
            second = self.ask(traces, sql=EVERYTHING)
            self.assertEqual(self.images(), written)
            for result in (first, second):
                self.assertTrue((result.stdout, result.stderr) == (expected.stdout, expected.stderr), traces)
        self.assertEqual(len(written), 4)
        self.assertEqual({path.stat().st_mode & 0o777 for path in self.cache.iterdir()}, {0o600})
        self.assertEqual(self.cache.stat().st_mode & 0o777, 0o700)

    def test_the_variable_names_a_folder_and_without_one_nothing_is_written(self):
        for folder in ("", self.cache):
            environment = {**os.environ, "TRACELITH_CACHE": str(folder), "HOME": str(self.folder)}
            subprocess.run([PROGRAM, self.trace, "-e", NAMES], env=environment, capture_output=True, check=True)
            self.assertEqual(len(list(self.folder.rglob("*"))), 5 if folder else 1)

    def test_a_changed_input_is_read_again_even_with_its_size_and_time(self):
        self.assertEqual(self.names(self.trace), "one")
        before = self.trace.stat()
        self.trace.write_text(events("two"))
        os.utime(self.trace, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertEqual(self.names(self.trace), "two")
        self.assertEqual(len(self.images()), 1)

    def test_a_folder_is_read_again_when_a_file_comes_or_goes(self):
        traces = self.folder / "traces"
        traces.mkdir()
        shutil.copy(self.trace, traces)
        self.cache = traces / ".cache"
        self.assertEqual(self.names(traces), "one")
        (traces / "zoo.json").write_text(events("two"))
        self.assertEqual(self.names(traces), '"one,two"')
        (traces / "trace.json").unlink()
        self.assertEqual(self.names(traces), "two")

    def test_options_that_change_the_tables_have_images_of_their_own(self):
        training, sql = ROOT / "examples/training", "SELECT count(*) FROM step"
        usual = self.ask(training, sql=sql).stdout
        self.assertEqual(self.ask(training, "--threads", 1, sql=sql).stdout, usual)
        self.assertEqual(len(self.images()), 1)
        self.assertNotEqual(self.ask(training, "--step-pattern", "nccl", sql=sql).stdout, usual)
        self.assertEqual(len(self.images()), 2)

    def test_a_damaged_image_is_made_anew(self):
        def overwrite(image):
            before = image.stat()
            with image.open("r+b") as file:
                content = file.read()
                file.seek(0)
                file.write(content.replace(b"one", b"bad"))
            os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))

        def link(image):
            image.unlink()
            image.symlink_to(self.trace)

        for damage in (
            overwrite,
            link,
            lambda image: os.truncate(image, image.stat().st_size // 2),
            lambda image: image.chmod(0o666),
            lambda image: image.with_suffix(".seal").write_bytes(b""),
        ):
            self.names(self.trace)
            ((image, before),) = self.images().items()
            damage(image)
            self.assertEqual(self.names(self.trace), "one")
            self.assertNotEqual(self.images()[image], before)
            self.assertEqual((image.lstat().st_mode, self.trace.read_text()), (0o100600, events("one")))

    def test_one_wrong_bit_anywhere_is_caught(self):
        trace, generator = DATA / "nsys", random.Random(1)
        expected = self.ask(trace, sql=EVERYTHING).stdout
        (image,) = self.images()
        size = image.stat().st_size
        for number, offset in enumerate([0, 40, 48, size - 1, *generator.sample(range(size), 40)]):
            flip(image, offset)
            if number % 4 != 1:
                hide_change(image)
            damaged = self.images()
            self.assertEqual(self.ask(trace, sql=EVERYTHING).stdout, expected, offset)
            self.assertNotEqual(self.images(), damaged, offset)
        for offset in range(0, 48, 7):
            flip(image.with_suffix(".seal"), offset)
            before = self.images()
            self.assertEqual(self.ask(trace, sql=EVERYTHING).stdout, expected, offset)
            self.assertNotEqual(self.images(), before, offset)

    def test_a_large_image_is_read_once_after_a_boot(self):
        self.trace.write_text(events(*(f"{number:01000000}" for number in range(18))))
        sql = "SELECT sum(length(ltrim(name, '0'))) FROM slice"
        expected = self.ask(self.trace, sql=sql).stdout
        (image,) = self.images()
        self.assertGreater(image.stat().st_size, 16 << 20)
        hide_change(image)
        reboot(image)
        sound = self.images()
        self.assertEqual((self.ask(self.trace, sql=sql).stdout, self.images()), (expected, sound))
        self.assertIn(BOOT.read_bytes(), image.with_suffix(".seal").read_bytes())
        for is_silent in (False, True):
            flip(image, image.stat().st_size // 2)
            if is_silent:
                hide_change(image)
                reboot(image)
            self.assertEqual(self.ask(self.trace, sql=sql).stdout, expected)

    def test_runs_at_once_agree(self):
        command = [PROGRAM, ROOT / "examples/training", "--cache", self.cache, "-e", "SELECT sum(dur) FROM slice"]
        runs = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) for _ in range(6)]
        self.assertEqual({one.communicate()[0].decode() for one in runs}, {run(command[1], *command[4:]).stdout})
        self.assertEqual(sorted(path.suffix for path in self.cache.iterdir()), [".image", ".seal"])

    def test_a_full_disk_or_a_wrong_folder_costs_a_warning(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        for folder, limit in ((self.cache, limit_files), (self.trace, None)):
            command = [PROGRAM, self.trace, "--cache", folder, "-e", NAMES]
            result = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True, check=True)
            self.assertEqual(result.stdout.splitlines()[1], "one")
            self.assertIn(f"{folder}: the tables were not kept", result.stderr)
        self.assertEqual(list(self.cache.iterdir()), [])

    def test_the_least_recently_used_image_goes_first_and_nothing_else(self):
        traces = [shutil.copy(self.trace, self.folder / f"{name}.json") for name in "abc"]
        self.names(traces[0])
        (first,) = self.images()
        self.names(traces[1])
        (second,) = self.images().keys() - {first}
        os.utime(first.with_suffix(".seal"), (1, 1))
        os.utime(second.with_suffix(".seal"), (2, 2))
        (self.cache / "notes.image").write_text("mine" * 100000)
        self.names(traces[0])
        self.names(traces[2], "--cache-size", first.stat().st_size * 5 // 2)
        self.assertEqual((first.exists(), second.exists(), len(self.images())), (True, False, 3))
        self.assertIn("larger than --cache-size", self.ask(traces[1], "--cache-size", 1000).stderr)

    def test_standard_input_is_not_kept(self):
        for name in ("one", "two"):
            command = [PROGRAM, "-", "--cache", self.cache, "-e", NAMES]
            result = subprocess.run(command, input=events(name), capture_output=True, text=True, check=True)
            self.assertEqual(result.stdout.splitlines()[1], name)
        self.assertEqual(self.images(), {})

    def test_tables_larger_than_the_memory_are_paged_out(self):
        traces = self.folder / "job"
        traces.mkdir()
        arguments = ",".join(f'"k{key}":{key}' for key in range(40))
        for rank in range(4):
            lines = (
                f'{{"ph":"X","name":"a","pid":1,"tid":1,"ts":{ts},"dur":{rank},"args":{{{arguments}}}}}'
                for ts in range(100000)
            )
            (traces / f"rank{rank}.json").write_text("[" + ",".join(lines) + "]")
        sql, limit = (
            "SELECT rank, sum(dur), sum(arg(id, 'k39')) FROM slice GROUP BY 1",
            ("--max-memory", "19M", "--threads", 1),
        )
        self.assertIn("out of memory", run(traces, *limit, "-e", sql, status=1).stderr)
        expected = [f"{rank},{rank * 100000000},3900000" for rank in range(4)]
        # SQLite's own memory cannot be paged out, so the tables must have left it room.
        large = "SELECT length(group_concat(printf('%100d', id))) >= 6e6 FROM slice WHERE id < 60000"
        self.assertEqual(self.ask(traces, *limit, sql=large).stdout.splitlines()[1:], ["1"])
        self.assertEqual(self.ask(traces, *limit, sql=sql).stdout.splitlines()[1:], expected)
        (image,) = self.images()
        self.assertGreater(image.stat().st_size, 4 * (19 << 20))
