"""The recipes of Django, Rails and Knex, in real projects, as a role that is no superuser."""

import json
import re

import pytest

import framework_files as files
from harness import manual, npm, raises_sqlstate, system
from project import Project

SAMPLE_EVENT = 2**53 + 1
SAMPLE_ULID = "01FZ4Q3YSJH9X8HRXW4E7JKX4N"


@pytest.fixture
def project(new_server, tmp_path):
    project = Project(new_server(extension=False), tmp_path)
    project.set_up(manual.snippet("development-server"))
    return project


def check_keys(db, tables, next_order, device_function):
    """The keys come from the extension, they work, and health has no complaint."""
    default = """SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                 WHERE adrelid = %s::regclass AND adnum = 1"""
    functions = [db.value(default, table).partition("(")[0] for table in tables]
    assert functions == ["segment_nextval", "snowflake_nextval", device_function]
    order, event, _ = (db.value(f"INSERT INTO {t} DEFAULT VALUES RETURNING id") for t in tables)
    assert order == next_order and event > SAMPLE_EVENT
    assert db.rows("SELECT object, problem FROM idgen.health") == []


DJANGO_SETTINGS = """
import os

INSTALLED_APPS = ["shop"]
DATABASES = {
    "default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}
}
"""
DJANGO_MANAGE = """
from django.core.management import execute_from_command_line

execute_from_command_line()
"""


def test_django(project):
    project.use_python("django", "Django", ["django=6.0", "psycopg=3"])
    project.environment["DJANGO_SETTINGS_MODULE"] = "settings"
    project.write("settings.py", DJANGO_SETTINGS)
    project.write("manage.py", DJANGO_MANAGE)
    project.write("shop/__init__.py", "")
    tables = ["shop_order", "shop_event", "shop_device"]

    project.add(manual.snippet("django-models"))
    project.shell("python manage.py makemigrations shop")
    project.add(manual.snippet("django-migration"), files.DJANGO_TESTS)
    project.write("shop/fixtures/sample.json", files.DJANGO_FIXTURES)
    assert "Ran 3 tests" in project.shell(files.DJANGO_COMMANDS)
    db = project.connect()
    assert db.column("SELECT id FROM shop_event") == [SAMPLE_EVENT]
    check_keys(db, tables, 42, "uuid_v7")

    # This session has ranges in hand when Django sets the sequence back.
    db.execute("INSERT INTO shop_order SELECT FROM generate_series(1, 5000)")
    project.shell("python manage.py flush --no-input")
    check_keys(db, tables, 1, "uuid_v7")

    project.shell(files.DJANGO_SCHEMA)
    project.shell("PGDATABASE=shop_copy python manage.py migrate --check")
    check_keys(project.connect("shop_copy"), tables, 1, "uuid_v7")

    project.shell("python manage.py migrate shop 0001")
    assert db.value("INSERT INTO shop_order DEFAULT VALUES RETURNING id") == db.value(
        "SELECT currval('shop_order_id_seq')"
    )
    project.shell("python manage.py migrate")
    check_keys(db, tables, db.value("SELECT max(id) + 1 FROM shop_order"), "uuid_v7")


RAILS_APPLICATION = """
require "logger"
require "rails"
require "active_record/railtie"
require "rails/test_unit/railtie"

class Shop < Rails::Application
  config.load_defaults 6.1
  config.root = File.dirname(__dir__)
  config.eager_load = false
  CONFIGURATION
end
"""
RAILS_FILES = {
    "bin/rails": """#!/usr/bin/env ruby
        APP_PATH = File.expand_path("../config/application", __dir__)
        require "logger"
        require "pathname"
        require "rails/commands"
    """,
    "Rakefile": 'require_relative "config/application"; Rails.application.load_tasks',
    "config/environment.rb": 'require_relative "application"; Rails.application.initialize!',
    "config/database.yml": """
        development: {adapter: postgresql, database: shop, schema_search_path: public}
        test: {adapter: postgresql, database: shop_test, schema_search_path: public}
    """,
    "app/models/application_record.rb": """
        class ApplicationRecord < ActiveRecord::Base
          self.abstract_class = true
        end
    """,
    "app/models/order.rb": "class Order < ApplicationRecord; end",
    "app/models/device.rb": "class Device < ApplicationRecord; end",
    "test/test_helper.rb": 'require_relative "../config/environment"; require "rails/test_help"',
}


def test_rails(project):
    for path, text in RAILS_FILES.items():
        project.write(path, text)
    (project.folder / "bin/rails").chmod(0o755)
    application = RAILS_APPLICATION.replace("CONFIGURATION", manual.snippet("rails-configuration"))
    project.write("config/application.rb", application)
    project.add(
        manual.snippet("rails-migration"),
        manual.snippet("rails-model"),
        files.RAILS_FIXTURES,
        files.RAILS_TESTS,
    )
    tables = ["orders", "events", "devices"]

    assert "2 runs, 4 assertions, 0 failures" in project.shell(files.RAILS_COMMANDS)
    db = project.connect()
    assert [db.value(f"SELECT count(*) FROM {table}") for table in tables] == [1, 1, 1]
    check_keys(db, tables, 42, "uuid_v7")
    assert "CREATE EXTENSION" in (project.folder / "db/structure.sql").read_text()

    project.shell("bin/rails db:test:prepare")
    check_keys(project.connect("shop_test"), tables, 1, "uuid_v7")

    # Why the recipe has the Snowflake key keep its sequence.
    db.execute("DROP SEQUENCE events_id_seq")
    with pytest.raises(system.Failure, match='PG::WrongObjectType: .*"events"'):
        project.shell("bin/rails db:fixtures:load")

    # Why it does without schema.rb.
    project.write("config/application.rb", RAILS_APPLICATION.replace("CONFIGURATION", ""))
    with pytest.raises(system.Failure, match='"orders_id_seq" does not exist'):
        project.shell("bin/rails db:schema:dump db:test:prepare")
    schema = (project.folder / "db/schema.rb").read_text()
    assert 'Could not dump table "devices"' in schema and "snowflake_create" not in schema


KNEX_PROGRAM = """
import connect from "knex";
import configuration from "./knexfile.js";

const knex = connect(configuration);
SNIPPET
await knex.destroy();
"""


def run_with_knex(project, code, result):
    code += f"console.log(JSON.stringify({result}));"
    project.write("program.js", KNEX_PROGRAM.replace("SNIPPET", code))
    return json.loads(project.shell("node program.js"))


def test_knex(project):
    project.use_node(npm.modules())
    project.write("knexfile.js", 'export default { client: "pg", connection: {} };')
    project.add(manual.snippet("knex-migration"), files.KNEX_SEED)
    tables = ["orders", "events", "devices"]

    project.shell(files.KNEX_COMMANDS)
    db = project.connect()
    body, found = run_with_knex(project, files.KNEX_INSERT, "[body, found]")
    event = {"id": str(db.value("SELECT max(id) FROM events"))}
    device = {"id": db.value("SELECT id FROM devices WHERE id <> %s", SAMPLE_ULID)}
    assert json.loads(body) == {"order": {"id": "42"}, "event": event, "device": device}
    assert found == event

    db.execute("INSERT INTO events SELECT FROM generate_series(1, 1000)")
    stored = set(db.column("SELECT id::text FROM events"))
    wrong, right = run_with_knex(project, manual.snippet("knex-json"), "[wrong.ids, right.ids]")
    assert set(right) == stored and len(set(wrong)) < len(stored)

    db.execute("INSERT INTO orders SELECT FROM generate_series(1, 5000)")
    project.shell(files.KNEX_COMMANDS)
    assert db.column("SELECT id FROM events") == [SAMPLE_EVENT]
    check_keys(db, tables, 42, "ulid")

    project.shell(files.KNEX_SCHEMA)
    copy = project.connect("shop_copy")
    check_keys(copy, tables, 1, "ulid")
    project.shell("PGDATABASE=shop_copy npx knex migrate:rollback")
    assert copy.value("SELECT to_regclass('orders')") is None


@pytest.fixture(params=["text", "uuid"])
def own_ulid(request, server):
    """A database with a domain named ulid and a row in each table, and without the extension."""
    db = server.connect()
    sample = db.value(f"SELECT %s::ulid::{request.param}::text", SAMPLE_ULID)
    db.execute("DROP EXTENSION pg_idgen")
    schema = manual.snippet("own-ulid")
    db.execute(schema if request.param == "text" else re.sub("AS text.*", "AS uuid;", schema))
    db.execute("INSERT INTO devices VALUES (%s)", [sample])
    db.execute("INSERT INTO readings SELECT id FROM devices")
    with raises_sqlstate("42710", 'type "ulid" already exists'):
        db.execute("CREATE EXTENSION pg_idgen")
    return db


def test_a_domain_named_ulid_is_kept(own_ulid):
    db = own_ulid
    db.execute(manual.snippet("own-ulid-kept"))
    db.execute("CREATE ROLE app; GRANT ALL ON devices TO app; SET ROLE app")
    db.execute("INSERT INTO devices DEFAULT VALUES")
    old, new = db.column("SELECT id::text::ids.ulid FROM devices ORDER BY 1")
    assert old == SAMPLE_ULID < new
    assert db.value("SELECT ids.snowflake_nextval()") > SAMPLE_EVENT


def test_a_domain_named_ulid_is_replaced(own_ulid):
    db = own_ulid
    db.execute("CREATE TABLE forgotten (id ulid)")
    with raises_sqlstate("2BP01", "old_ulid"):
        db.execute(manual.snippet("own-ulid-replaced"))
    db.execute("ROLLBACK; DROP TABLE forgotten")

    db.execute(manual.snippet("own-ulid-replaced"))
    joined = "SELECT id, pg_column_size(id) FROM devices JOIN readings ON device_id = id"
    assert db.rows(joined) == [(SAMPLE_ULID, 16)]
    assert db.value("INSERT INTO devices DEFAULT VALUES RETURNING id") > SAMPLE_ULID
    with raises_sqlstate("23503"):
        db.execute("INSERT INTO readings VALUES (ulid())")
