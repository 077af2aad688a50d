"""The program starts without the libraries that few runs need."""

import os
import tarfile

from support import ROOT, TestCase, run

TRACE = ROOT / "examples" / "training"


def loaded_by(*arguments):
    return run(*arguments, env={**os.environ, "LD_DEBUG": "files"}).stderr


class Start(TestCase):
    def test_libarchive_and_libmicrohttpd_are_loaded_only_when_needed(self):
        loaded = loaded_by(TRACE, "-e", "SELECT 1")
        self.assertIn("libsqlite3", loaded)
        self.assertNotIn("libarchive", loaded)
        self.assertNotIn("libmicrohttpd", loaded)
        with tarfile.open(self.folder / "job.tar", "w") as archive:
            archive.add(TRACE, "job")
        self.assertIn("libarchive", loaded_by(self.folder / "job.tar", "-e", "SELECT 1"))
