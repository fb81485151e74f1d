"""A store that is damaged, foreign or newer is explained, and left byte for byte as it was."""

import sqlite3
import struct
from contextlib import closing

import duckdb
import pytest

from advisor.catalog.scenarios import example_paths

HEADER_BYTES, BLOCK_BYTES = 4096, 262_144
DAMAGED, NEWER = "damaged, or is not the advisor's. Put a backup", "newer release. Upgrade"


def flip_a_byte_of_each_inner_block(path):
    content = bytearray(path.read_bytes())
    for offset in range(3 * HEADER_BYTES + BLOCK_BYTES + 1000, len(content) // 2, BLOCK_BYTES):
        content[offset] ^= 0xFF
    path.write_bytes(content)


def replace_by(connect, statement):
    def spoil(path):
        path.unlink()
        with closing(connect(path)) as connection:
            connection.execute(statement)

    return spoil


def add_a_schema_step(path):
    with duckdb.connect(path) as connection:
        connection.execute("INSERT INTO migrations SELECT max(step) + 1 FROM migrations")


def raise_the_storage_version(path):
    content = bytearray(path.read_bytes())
    struct.pack_into("<Q", content, 12, 5000)
    checksum = 5381  # DuckDB's, of the header's words after the first
    for word in struct.unpack_from(f"<{HEADER_BYTES // 8 - 1}Q", content, 8):
        checksum ^= word * 0xBF58476D1CE4E5B9 % 2**64
    struct.pack_into("<Q", content, 0, checksum)
    path.write_bytes(content)


FAULTS = {
    "garbage": (lambda path: path.write_bytes(b"not a database" * 1000), DAMAGED),
    "no bytes": (lambda path: path.write_bytes(b""), DAMAGED),
    "cut in its header": (lambda path: path.write_bytes(path.read_bytes()[:5000]), DAMAGED),
    "cut in its rows": (lambda path: path.write_bytes(path.read_bytes()[:1_000_000]), DAMAGED),
    "flipped bytes": (flip_a_byte_of_each_inner_block, DAMAGED),
    "another program's": (replace_by(duckdb.connect, "CREATE TABLE migrations AS SELECT 1 AS step"), DAMAGED),
    "SQLite": (replace_by(sqlite3.connect, "CREATE TABLE runs (id)"), DAMAGED),
    "newer schema": (add_a_schema_step, NEWER),
    "newer DuckDB": (raise_the_storage_version, NEWER),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_on_the_command_line(store, run, table, tmp_path, fault):
    spoil, advice = FAULTS[fault]
    spoil(store)
    before = store.read_bytes()
    for command in (
        ["import", table("later")],
        ["evidence", "export", "-o", tmp_path / "all.csv"],
        ["recommend", example_paths()["h100-chat"], "--json"],
    ):
        result = run(*command)
        assert result.exit_code == 2 and str(store) in result.stderr and advice in result.stderr, command
    assert store.read_bytes() == before and not (tmp_path / "all.csv").exists()


@pytest.mark.parametrize("fault", ["garbage", "flipped bytes", "newer schema"])
def test_on_the_pages(store, app, page, fault):
    spoil, advice = FAULTS[fault]
    spoil(store)
    before, session = store.read_bytes(), app()
    for name in ("recommendation", "cost", "evidence", "memo"):
        assert advice.rpartition(". ")[2] in page(name, session), name
    for name in ("requirements", "claims", "probe"):
        page(name, session)
    assert store.read_bytes() == before


def test_moving_a_damaged_store_away_is_enough(store, run, table, own_sources):
    store.write_bytes(b"")
    assert run("evidence", "imports").exit_code == 2
    store.rename(store.with_name("damaged"))
    assert run("import", table("again")).exit_code == 0 and own_sources() == ["again"] * 3
