"""A PostgreSQL server of our own, in a temporary folder and on a free port of 127.0.0.1."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from fraudsieve.ledger.database import connect
from fraudsieve.schema.errors import UnavailableError
from tests.service.running import free_port, wait_until

_QUICK = "fsync = off\nfull_page_writes = off\nshared_buffers = 32MB\n"
"""Safe against any crash of the server, though not of the machine."""


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    found = shutil.which("initdb") or next(iter(debian), None)
    return found and Path(found).resolve().parent


def missing():
    """Why no server can be used here, if none can."""
    if not find_spec("psycopg"):
        return "psycopg is missing: pip install 'fraudsieve[postgres]'"
    return None if _programs() else "PostgreSQL is missing: apt-get install postgresql"


class Cluster:
    """`synced` gives it PostgreSQL's own settings, as a benchmark needs."""

    def __init__(self, *, synced=False):
        self.port, self.password = free_port(), secrets.token_hex(12)
        self._folder = Path(tempfile.mkdtemp(prefix="fraudsieve-postgres-"))
        self._data, self._numbers = self._folder / "data", count()
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        (self._folder / "password").write_text(self.password)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        flags = "--no-sync --no-locale -E UTF8 -A scram-sha-256 --pwfile password -U fraudsieve"
        assert self._spawn("initdb", *flags.split()).wait() == 0
        with (self._data / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\n")
            settings.write("unix_socket_directories = ''\n" + ("" if synced else _QUICK))
        self.start()

    def start(self):
        """As a child, unlike pg_ctl, so that whatever interrupts the tests stops it too."""
        with (self._folder / "log").open("a") as log:
            self._server = self._spawn("postgres", stderr=log)
        wait_until(self._accepts)

    def crash(self):
        """Stop with no checkpoint and no goodbye."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()

    def url(self, database):
        return f"postgresql://fraudsieve:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"ledger_{next(self._numbers)}"
        with closing(connect(self.url("postgres"))) as server:
            server.run(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.crash()
        shutil.rmtree(self._folder)

    def _accepts(self):
        assert self._server.poll() is None, (self._folder / "log").read_text()
        try:
            connect(self.url("postgres")).close()
        except UnavailableError:
            return False
        return True

    def _spawn(self, program, *arguments, **popen):
        command = [_programs() / program, "-D", self._data, *arguments]
        return subprocess.Popen(
            command, cwd=self._folder, user=self._user, stdout=subprocess.DEVNULL, **popen
        )
