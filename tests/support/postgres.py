"""A real PostgreSQL from Debian's packages, on a Unix socket in a temporary folder."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from .zino import PATIENCE, eventually

PASSWORD = "hunter2-of-the-store"


class PostgresServer:
    def __init__(self):
        found = Path("/usr/lib/postgresql").glob("*/bin/initdb")
        newest = max(found, key=lambda path: float(path.parts[-3]), default=None)
        assert newest, "these tests need Debian's package postgresql"
        self._programs = newest.parent
        self.folder = Path(tempfile.mkdtemp(prefix="zino-pg-"))
        self._as = {"cwd": self.folder}
        if os.getuid() == 0:  # Which PostgreSQL refuses to run as.
            account = pwd.getpwnam("nobody")
            os.chown(self.folder, account.pw_uid, account.pw_gid)
            self._as |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        options = ["--username=zino", "--pwfile=password", "--auth=password", "--no-sync"]
        command = [self._programs / "initdb", *options, "--encoding=UTF8", "--locale=C", "data"]
        subprocess.run(command, check=True, capture_output=True, **self._as)
        self.start()

    def start(self):
        settings = ["listen_addresses=", "fsync=off", "shared_buffers=16MB"]
        command = [self._programs / "postgres", "-D", "data", "-k", self.folder]
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                command + [f"--{each}" for each in settings], stderr=log, **self._as
            )
        eventually(self._answers)

    def _answers(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.sql(self.url("postgres"), "SELECT 1")
        except psycopg.OperationalError:
            return False

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait(PATIENCE)

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgresql://zino:{PASSWORD}@/{database}?host={self.folder}"

    def database(self):
        """The URL of a new, empty one."""
        name = f"zino_{uuid.uuid4().hex}"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def schema(self):
        """As good as a database to a store, and quicker to make."""
        name = f"zino_{uuid.uuid4().hex}"
        self.sql(self.url("postgres"), f"CREATE SCHEMA {name}")
        return f"{self.url('postgres')}&options=-csearch_path%3D{name}"

    def sql(self, url, statement):
        with psycopg.connect(url, autocommit=True) as db:
            result = db.execute(statement)
            return result.fetchall() if result.description else None
