"""The store's schema. A released step is never edited: add the next one."""

from duckdb import DuckDBPyConnection

ALWAYS_THERE = {"migrations", "shipped_data"}  # so that any release knows the file as the advisor's
STEPS = (
    """
    CREATE TABLE measurements (
        id TEXT PRIMARY KEY, source TEXT NOT NULL, provenance TEXT NOT NULL, date TEXT, url TEXT,
        harness TEXT NOT NULL, mode TEXT NOT NULL,
        model TEXT NOT NULL, dense_parameters BIGINT, weight_bytes BIGINT,
        precision TEXT, fp8_scaling TEXT, kv_precision TEXT,
        hardware TEXT NOT NULL, devices INTEGER, framework TEXT NOT NULL, framework_version TEXT,
        tp INTEGER, pp INTEGER, dp INTEGER, ep INTEGER, threads INTEGER,
        speculative BOOLEAN, disaggregated BOOLEAN,
        concurrency INTEGER, cached_tokens INTEGER, input_tokens INTEGER, output_tokens INTEGER,
        statistic TEXT, ttft_ms DOUBLE, tpot_ms DOUBLE, e2e_ms DOUBLE, output_tokens_per_s DOUBLE,
        p99_ttft_ms DOUBLE, p99_tpot_ms DOUBLE, flag TEXT, note TEXT,
        shipped BOOLEAN NOT NULL
    );
    CREATE TABLE shipped_data (digest TEXT NOT NULL);
    """,
    """
    ALTER TABLE measurements RENAME TO earlier;
    CREATE TABLE measurements (
        id TEXT PRIMARY KEY, source TEXT NOT NULL, provenance TEXT NOT NULL,
        publisher TEXT, verification TEXT, licence TEXT, url TEXT, date TEXT, harness TEXT, mode TEXT,
        model TEXT NOT NULL, dense_parameters BIGINT, weight_bytes BIGINT,
        precision TEXT, fp8_scaling TEXT, kv_precision TEXT,
        hardware TEXT NOT NULL, devices INTEGER, framework TEXT NOT NULL, framework_version TEXT,
        settings TEXT, tp INTEGER, pp INTEGER, dp INTEGER, ep INTEGER, threads INTEGER,
        speculative BOOLEAN, disaggregated BOOLEAN,
        concurrency INTEGER, requests_per_s DOUBLE, requests INTEGER, failed_requests INTEGER,
        dataset TEXT, cached_tokens INTEGER, input_tokens INTEGER, output_tokens INTEGER,
        statistic TEXT, ttft_ms DOUBLE, tpot_ms DOUBLE, itl_ms DOUBLE, e2e_ms DOUBLE,
        output_tokens_per_s DOUBLE, total_tokens_per_s DOUBLE,
        p50_ttft_ms DOUBLE, p95_ttft_ms DOUBLE, p99_ttft_ms DOUBLE,
        p50_tpot_ms DOUBLE, p95_tpot_ms DOUBLE, p99_tpot_ms DOUBLE,
        p50_e2e_ms DOUBLE, p95_e2e_ms DOUBLE, p99_e2e_ms DOUBLE, power_w DOUBLE,
        flag TEXT, note TEXT,
        shipped BOOLEAN NOT NULL, import_id TEXT
    );
    INSERT INTO measurements BY NAME FROM earlier;
    DROP TABLE earlier;
    CREATE TABLE imports (id TEXT PRIMARY KEY, name TEXT NOT NULL, format TEXT NOT NULL, added TEXT NOT NULL);
    CREATE TABLE claims (id TEXT PRIMARY KEY, claim TEXT NOT NULL);
    """,
    """
    ALTER TABLE measurements ADD COLUMN model_shape TEXT;
    ALTER TABLE measurements ADD COLUMN machine TEXT;
    ALTER TABLE measurements ADD COLUMN engine_flags TEXT;
    ALTER TABLE measurements ADD COLUMN repeats INTEGER;
    """,
    "CREATE TABLE scenarios (name TEXT PRIMARY KEY, toml TEXT NOT NULL, saved TEXT NOT NULL);",
    """
    ALTER TABLE scenarios ADD COLUMN owner TEXT;
    ALTER TABLE claims ADD COLUMN owner TEXT;
    ALTER TABLE imports ADD COLUMN owner TEXT;
    """,
)


def schema_version(connection: DuckDBPyConnection) -> int:
    """0 for an empty database, or another program's."""
    tables = {name for (name,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()}
    return len(connection.execute("FROM migrations").fetchall()) if tables >= ALWAYS_THERE else 0


def migrate(connection: DuckDBPyConnection) -> None:
    version = schema_version(connection)
    connection.execute("CREATE TABLE IF NOT EXISTS migrations (step INTEGER PRIMARY KEY)")
    for number, statements in enumerate(STEPS[version:], start=version + 1):
        connection.execute(statements)
        connection.execute(f"INSERT INTO migrations VALUES ({number})")
