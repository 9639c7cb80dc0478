import json

import pytest

from tests.support.fleet import postgres_cluster, postgres_programs
from wristline.cli.main import build_parser


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    if not postgres_programs():
        pytest.skip("PostgreSQL is not installed")
    with postgres_cluster() as cluster:
        yield cluster


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/minutes.db"


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, sqlite_url):
    return sqlite_url if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


@pytest.fixture
def command(capsys):
    """Runs a command in this process and gives its standard output. Errors are raised."""

    def run(*words):
        args = build_parser(words[0]).parse_args(words)
        assert args.run(args) == 0
        return capsys.readouterr().out

    return run


@pytest.fixture
def report(command):
    return lambda url, *flags: json.loads(command("report", "--db", url, "--format", "json", *flags))
