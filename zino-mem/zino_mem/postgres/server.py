"""Reaches the server that a URL names, and updates its schema. No error quotes the URL."""

import re
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from zino_common.errors import ZinoError
from zino_common.storage.database import read_migrations

from .connection import Connection

_DEFAULTS = {
    "application_name": "zino-mem",
    "connect_timeout": "4",
    # A link that falls silent is given up within 15 seconds.
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "5",
    "tcp_user_timeout": "15000",
}
_SESSION = """
    SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '15s';
    SET idle_in_transaction_session_timeout = '30s';
    SET extra_float_digits = 3;
    SET jit = off;
    SET plan_cache_mode = force_custom_plan"""
"""The third ends the locks of a host that has died or hangs in the middle of a transaction."""
_MIGRATING = 0x5A494E4F5F4D4947
_OLDEST_SERVER = 13


class Server:
    def __init__(self, url: str) -> None:
        self._options: dict[str, Any] = _DEFAULTS | _parsed(url) | {"client_encoding": "UTF8"}
        self._migrations = read_migrations(Path(__file__).with_name("schema"))

    def connect(self) -> Connection:
        """In autocommit. Raises psycopg's errors, which `failure` makes fit to show."""
        raw = psycopg.connect(autocommit=True, **self._options)
        try:
            _require_fit(raw)
            raw.execute(_SESSION)
            self._migrate(raw)
        except BaseException:
            raw.close()
            raise
        return Connection(raw)

    def require_known(self, version: int) -> None:
        if version > (known := len(self._migrations)):
            problem = f"has format {version}, and this ZINO reads up to {known}"
            raise ZinoError("storage", f"the PostgreSQL database {problem}; install a newer ZINO")

    def failure(self, error: psycopg.Error) -> ZinoError:
        # Not the details, which may quote a row.
        cause = error.diag.message_primary or str(error).partition("\n")[0]
        if password := self._options.get("password"):
            cause = cause.replace(password, "…")
        if is_transient(error):
            advice = (
                "see that it runs, that memory.store is right, and under systemd that"
                " zino-mem.service has the drop-in /usr/share/zino/systemd/database.conf"
            )
            return ZinoError("unavailable", f"zino-mem cannot reach PostgreSQL ({cause}); {advice}")
        return ZinoError("storage", f"cannot use the PostgreSQL database: {cause}")

    def _migrate(self, raw: psycopg.Connection[Any]) -> None:
        if self._version(raw) == len(self._migrations):
            return
        with raw.transaction():
            raw.execute(f"SELECT pg_advisory_xact_lock({_MIGRATING})")
            if not (version := self._version(raw)):
                raw.execute("CREATE TABLE zino_format AS SELECT 0 AS version")
            # Every transaction reads it first, so none of an older host's runs meanwhile.
            raw.execute("LOCK TABLE zino_format")
            for script in self._migrations[version:]:
                raw.execute(script)
            raw.execute(f"UPDATE zino_format SET version = {len(self._migrations)}")

    def _version(self, raw: psycopg.Connection[Any]) -> int:
        query = """SELECT FROM pg_tables
                   WHERE tablename = 'zino_format' AND schemaname = current_schema()"""
        if not raw.execute(query).rowcount:
            return 0
        ((version,),) = raw.execute("SELECT version FROM zino_format").fetchall()
        self.require_known(version)
        return int(version)


def is_transient(error: psycopg.Error) -> bool:
    """A lost connection, a server that is stopping, a deadlock or a lock that was held too long."""
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError)
    return error.sqlstate.startswith(("08", "40", "57P", "25P03", "55P03"))


def _parsed(url: str) -> dict[str, Any]:
    """Where a password is not encoded, libpq takes a part of it for a name, and quotes that."""
    try:
        options = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        options = None
    if (
        options is None
        or not re.fullmatch(r"\w+://([^@/]*@)?[^@\0]*", url)
        or not re.fullmatch(r"[\d,]*", str(options.get("port", "")))
    ):
        form = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
        advice = "write @ / % and spaces in a password as %40 %2F %25 and %20"
        raise ZinoError("config", f"memory.store is no URL of the form {form}; {advice}")
    return dict(options)


def _require_fit(raw: psycopg.Connection[Any]) -> None:
    if (release := raw.info.server_version // 10_000) < _OLDEST_SERVER:
        raise ZinoError("config", f"PostgreSQL {release} is too old; use {_OLDEST_SERVER} or later")
    if (encoding := raw.info.parameter_status("server_encoding")) != "UTF8":
        advice = "make it with `createdb --encoding UTF8 --template template0`"
        raise ZinoError("config", f"the PostgreSQL database is in {encoding}; {advice}")
