"""Runs `advisor`, and dies without any clean-up at the moment that the first argument names.

"byte N"   as a write passes that offset of any file, so that the file is torn there
"rename"   just before the store is renamed into place
any text   just after the first SQL statement that holds it, on a connection that writes
"""

import os
import signal
import sys

import duckdb

from advisor.cli.main import app

MOMENT = sys.argv.pop(1)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


class Watched:
    def __init__(self, connection):
        self.connection = connection

    def __getattr__(self, name):
        return getattr(self.connection, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()

    def execute(self, sql, *values):
        result = self.connection.execute(sql, *values)
        return die() if MOMENT in sql else result

    def commit(self):
        self.connection.commit()
        if MOMENT == "COMMIT":
            die()


def connect(path, read_only, config, connect=duckdb.connect):
    connection = connect(path, read_only, config)
    return connection if read_only else Watched(connection)


if MOMENT.startswith("byte "):
    import resource

    sys.dont_write_bytecode = True
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(MOMENT.split()[1]),) * 2)
elif MOMENT == "rename":
    sys.addaudithook(
        lambda event, paths: event == "os.rename" and str(paths[1]).endswith(".duckdb") and die()
    )
elif MOMENT != "never":
    duckdb.connect = connect
app()
