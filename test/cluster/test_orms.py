"""The manual's recipes for ORMs, with the real tools, and the trap that each part avoids."""

import json
import re
import textwrap

import pytest

from harness import manual, npm, raises_sqlstate, system
from project import Project

# A first run installs the tools.
pytestmark = pytest.mark.timeout(900)

ORMS = {
    "drizzle-kit": "0.31.11",
    "drizzle-orm": "0.45.4",
    "pg": npm.PACKAGES["pg"],
    "sequelize": "6.37.8",
    "tsx": "4.23.18",
    "typeorm": "1.1.4",
}
PRISMA = {"@prisma/adapter-pg": "7.10.1", "@prisma/client": "7.10.1", "prisma": "7.10.1"}

TABLE = """CREATE TABLE events (
    id bigint PRIMARY KEY DEFAULT snowflake_nextval('events'),
    position bigint NOT NULL DEFAULT segment_next('outbox'),
    receipt {} NOT NULL DEFAULT ulid(),
    invoice text NOT NULL)"""
# What each tool's program prints: a row that it inserts alone, two that it inserts together, and
# the first as it finds it by its ID and by its ULID.
PRINT_ROWS = """
console.log(JSON.stringify([one, ...two, byId, byReceipt].map(
  (row) => [row.id, row.position, row.receipt, row.invoice].map(String))));
"""


@pytest.fixture
def project(new_server, tmp_path):
    project = Project(new_server(extension=False), tmp_path)
    project.set_up(manual.snippet("development-server"))
    return project


def install(project, name, packages):
    version = system.run("node", "--print", "process.versions.node").stdout
    if [int(part) for part in version.split(".")] < [20, 19]:
        pytest.skip("needs Node.js 20.19")
    project.use_node(npm.install(system.BUILD / name, packages))


def edited(text, old, new):
    assert old in text
    return text.replace(old, new)


def run_program(project, code):
    project.write("program.ts", code)
    return project.shell("node --import tsx program.ts")


def check_rows(db, printed):
    stored = db.rows(
        "SELECT id::text, position::text, receipt::text, invoice FROM events ORDER BY 2"
    )
    assert [tuple(row) for row in json.loads(printed)] == [*stored, stored[0], stored[0]]
    assert [(row[1], row[3]) for row in stored] == [(f"{n}", f"INV-000{n}") for n in (1, 2, 3)]
    assert all(int(row[0]) > 2**53 for row in stored)
    assert db.rows("SELECT object, problem FROM idgen.health") == []


DRIZZLE_PROGRAM = """
import { eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { events } from "./src/schema.ts";

const db = drizzle({ connection: { allowExitOnIdle: true } });
"""
DRIZZLE_INSERTS = """
const [one] = await db.insert(events).values({}).returning();
const two = await db.insert(events).values([{}, {}]).returning();
const [byId] = await db.select().from(events).where(eq(events.id, one.id));
const [byReceipt] = await db.select().from(events).where(eq(events.receipt, one.receipt));
"""


@pytest.fixture
def drizzle(project):
    install(project, "npm-orms", ORMS)
    configuration = {
        "dialect": "postgresql",
        "schema": "src/schema.ts",
        "dbCredentials": {"url": "postgres://"},
    }
    project.write("drizzle.config.json", json.dumps(configuration))
    return project


def drizzle_kit(project, arguments):
    return project.shell(f"node_modules/.bin/drizzle-kit {arguments}")


def check_drizzle_is_quiet(project):
    """generate compares the model with the last migration, and push with the database."""
    assert "No schema changes" in drizzle_kit(project, "generate")
    assert "No changes detected" in drizzle_kit(project, "push --verbose")


def test_drizzle(drizzle):
    project, schema = drizzle, manual.snippet("drizzle-schema")
    project.add(schema)
    drizzle_kit(project, "generate")
    drizzle_kit(project, "generate --custom --name=generators")
    project.write("drizzle/0001_generators.sql", manual.snippet("orm-generators"))
    drizzle_kit(project, "migrate")
    check_drizzle_is_quiet(project)
    printed = run_program(project, DRIZZLE_PROGRAM + DRIZZLE_INSERTS + PRINT_ROWS)
    check_rows(project.connect(), printed)

    project.add(edited(schema, "'outbox'::text", "'outbox'"))
    assert "SET DEFAULT segment_next('outbox')" in drizzle_kit(project, "push --verbose")


def test_drizzle_pull(drizzle):
    project, db = drizzle, drizzle.connect()
    db.execute(TABLE.format("ulid"))
    db.execute(manual.snippet("orm-generators"))
    db.execute("SELECT idgen.key_create('links')")
    db.execute("ALTER TABLE events ADD link text DEFAULT short_code('outbox', 'links')")
    db.execute("INSERT INTO events SELECT FROM generate_series(1, 1000)")
    stored = set(db.column("SELECT id::text FROM events"))
    project.shell(manual.snippet("drizzle-pull"))

    def ids_read_with(file):
        """After the corrections that the manual leaves to the reader."""
        schema = edited(project.read(file), 'unknown("receipt")', "ulid().default(sql`ulid()`)")
        call = "short_code('outbox'::text, 'links'::text)"
        schema = edited(schema, "(" + call.replace("'", "\\'"), f"(sql`{call}`")
        schema = edited(schema, "import { pgTable,", "import { customType, pgTable,")
        ulid = re.search("const ulid.*\n", manual.snippet("drizzle-schema"))[0]
        project.write("src/schema.ts", edited(schema, "export const", ulid + "export const"))
        query = "for (const row of await db.select().from(events)) console.log(`${row.id}`);"
        return set(run_program(project, DRIZZLE_PROGRAM + query).split())

    assert len(ids_read_with("drizzle/schema.ts.bak")) < len(stored)
    assert ids_read_with("drizzle/schema.ts") == stored
    check_drizzle_is_quiet(project)


TYPEORM_SOURCE = """
import { type ColumnType, DataSource } from "typeorm";
import * as entities from "./event.ts";

export const dataSource = new DataSource({
  type: "postgres", entities: Object.values(entities), migrations: ["migrations/*.ts"],
});
"""
TYPEORM_ORDER = """
import {{ PrimaryGeneratedColumn }} from "typeorm";
@Entity("orders") export class Order {{ {} id!: string; }}
"""
TYPEORM_PROGRAM = """
import { Event } from "./src/event.ts";
import { dataSource } from "./src/source.ts";

const events = (await dataSource.initialize()).getRepository(Event);
const one = await events.save(new Event());
const two = await events.save([new Event(), new Event()]);
const byId = await events.findOneBy({ id: one.id });
const byReceipt = await events.findOneBy({ receipt: one.receipt });
await dataSource.destroy();
"""


def test_typeorm(project):
    def typeorm(arguments):
        return project.shell(
            f"node --import tsx node_modules/typeorm/cli.js {arguments} -d src/source.ts"
        )

    install(project, "npm-orms", ORMS)
    project.write("tsconfig.json", '{"compilerOptions": {"experimentalDecorators": true}}')
    entity = manual.snippet("typeorm-entity")
    project.add(entity)
    project.write("src/source.ts", TYPEORM_SOURCE)
    with pytest.raises(system.Failure, match='Data type "ulid" .* is not supported'):
        typeorm("migration:generate migrations/events")

    project.write("src/source.ts", TYPEORM_SOURCE + manual.snippet("typeorm-source"))
    typeorm("migration:generate migrations/events")
    typeorm("migration:run")
    db = project.connect()
    db.execute(manual.snippet("orm-generators"))
    db.execute("CREATE TABLE orders (id bigserial PRIMARY KEY)")
    db.execute("SELECT idgen.convert_column('orders', 'id', 'sequence')")
    converted = """@PrimaryColumn("bigint", {default: () => "segment_nextval('orders_id_seq')"})"""
    project.add(entity + TYPEORM_ORDER.format(converted))
    assert "No changes in database schema" in typeorm("migration:generate --check migrations/next")
    check_rows(db, run_program(project, TYPEORM_PROGRAM + PRINT_ROWS))

    entity = edited(entity, "'outbox'", "'outbox'::text")
    entity = edited(entity, '"ulid" as ColumnType', '"text"')
    project.add(entity + TYPEORM_ORDER.format('@PrimaryGeneratedColumn({type: "bigint"})'))
    migration = typeorm("migration:generate --dryrun migrations/next")
    assert "SET DEFAULT segment_next(" in migration and 'DROP COLUMN "receipt"' in migration
    assert '"orders" ALTER COLUMN "id" DROP DEFAULT' in migration


ALEMBIC_ENVIRONMENT = """
from alembic import context
from sqlalchemy import create_engine
from shop.models import Base

target_metadata = Base.metadata
with create_engine("postgresql+psycopg://").connect() as connection:
{}
    with context.begin_transaction():
        context.run_migrations()
"""
SQLALCHEMY_PROGRAM = """
import json
from sqlalchemy import create_engine, select
from sqlalchemy.orm import Session
from shop.models import Event

with Session(create_engine("postgresql+psycopg://")) as session, session.begin():
    rows = [Event(), Event(), Event()]
    for some in rows[:1], rows[1:]:
        session.add_all(some)
        session.flush()
    for condition in Event.id == rows[0].id, Event.receipt == rows[0].receipt:
        rows.append(session.execute(select(Event.__table__).where(condition)).one())
    print(json.dumps([[str(row.id), str(row.position), row.receipt, row.invoice] for row in rows]))
"""


@pytest.mark.parametrize("schema", [None, "sales"])
def test_alembic(project, schema):
    def alembic(arguments):
        return project.shell(f"python -m alembic {arguments}")

    def configure(options):
        environment = ALEMBIC_ENVIRONMENT.format(textwrap.indent(options, "    "))
        project.write("migrations/env.py", environment)

    project.use_python("alembic", "Alembic", ["alembic=1.18", "sqlalchemy=2.1", "psycopg=3"])
    project.environment["PYTHONDONTWRITEBYTECODE"] = "1"  # files change within a second
    db = project.connect()
    models, options = manual.snippet("alembic-models"), manual.snippet("alembic-options")
    if schema:
        db.execute(f"CREATE SCHEMA {schema}; SET search_path = public, {schema}")
        models += f"    __table_args__ = {{'schema': '{schema}'}}\n"
    project.add(models)
    alembic("init migrations")
    configure(options)
    template = project.read("migrations/script.py.mako")
    template = edited(template, "from alembic", "import shop.models\nfrom alembic")
    project.write("migrations/script.py.mako", template)

    alembic("revision --autogenerate")
    alembic("upgrade head")
    db.execute(manual.snippet("orm-generators"))
    db.execute("SELECT idgen.key_create('links')")
    assert alembic("check") == "No new upgrade operations detected.\n"
    check_rows(db, project.shell(f"python {project.write('program.py', SQLALCHEMY_PROGRAM)}"))
    with raises_sqlstate("2BP01", "events"):  # a named argument is recognized
        db.execute("SELECT snowflake_drop('events')")

    if schema:
        db.execute("ALTER TABLE events ALTER id SET DEFAULT snowflake_nextval('events')")
        project.add(edited(models, "generator => ", ""))
        with pytest.raises(system.Failure, match=r"""SELECT nextval\('"sales".events'"""):
            alembic("check")
    else:
        project.add(edited(models, "'outbox'::text", "'outbox'"))
        configure(re.sub(".*include_name.*\n", "", options))
        with pytest.raises(system.Failure, match="modify_default.*'position'") as failure:
            alembic("check")
        dropped = re.findall(r"'remove_table', Table\('(\w+)'", str(failure.value))
        assert {"segments", "key_links", "ser_invoices"} <= set(dropped)
        assert db.value("SELECT segment_next('outbox')") == 6  # Alembic drew two


PRISMA_SCHEMA = """
generator client {
  provider = "prisma-client-js"
  output   = "../client"
}
datasource db {
  provider = "postgresql"
}
"""
PRISMA_PROGRAM = """
import { PrismaPg } from "@prisma/adapter-pg";
import { PrismaClient } from "./client/index.js";

const prisma = new PrismaClient({ adapter: new PrismaPg({}) });
const one = await prisma.events.create({ data: {} });
const two = await prisma.events.createManyAndReturn({ data: [{}, {}] });
const byId = await prisma.events.findUnique({ where: { id: one.id } });
const byReceipt = await prisma.events.findFirst({ where: { receipt: one.receipt } });
await prisma.$disconnect();
"""


def test_prisma_client(project):
    install(project, "npm-prisma", PRISMA)
    # It would otherwise report its use, and download Migrate's engine, which is in no package.
    project.environment |= {"CHECKPOINT_DISABLE": "1", "PRISMA_SCHEMA_ENGINE_BINARY": "/bin/false"}
    model, db = manual.snippet("prisma-model"), project.connect()
    db.execute(TABLE.format("uuid").replace("ulid()", "ulid()::uuid"))
    db.execute(manual.snippet("orm-generators"))
    assert re.findall(r'dbgenerated\("(.*)"\)', model) == db.column(
        """SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
           WHERE adrelid = 'events'::regclass ORDER BY adnum"""
    )
    project.write("prisma/schema.prisma", PRISMA_SCHEMA + model)
    project.write("program.js", PRISMA_PROGRAM + PRINT_ROWS)
    project.shell("node_modules/.bin/prisma generate")
    check_rows(db, project.shell("node program.js"))


SEQUELIZE_PROGRAM = """
import { DataTypes, Sequelize, fn, literal } from "sequelize";

const { PGHOST: host, PGPORT: port } = process.env;
const sequelize = new Sequelize({ dialect: "postgres", host, port, logging: false });
"""
SEQUELIZE_INSERTS = """
const one = await Event.create();
const two = await Event.bulkCreate([{}, {}], { validate: true });
const byId = await Event.findByPk(one.id);
const byReceipt = await Event.findOne({ where: { receipt: one.receipt } });
"""


def test_sequelize(project):
    def run(model, code):
        project.write("program.js", f"{SEQUELIZE_PROGRAM}{model}{code}await sequelize.close();")
        return project.shell("node program.js")

    install(project, "npm-orms", ORMS)
    model, db = manual.snippet("sequelize-model"), project.connect()
    run(model, "await sequelize.sync();")
    db.execute(manual.snippet("orm-generators"))
    with pytest.raises(system.Failure, match="event.invoice cannot be null"):
        run(edited(model, ', defaultValue: literal("NULL")', ""), SEQUELIZE_INSERTS)
    check_rows(db, run(model, SEQUELIZE_INSERTS + PRINT_ROWS))
    with pytest.raises(system.Failure, match='cannot alter the type of column "invoice"'):
        run(model, "await sequelize.sync({ alter: true });")


def migrate_and_insert(project):
    with project.connect() as db:
        db.execute(TABLE.format("ulid"))
        db.execute(manual.snippet("orm-generators"))
        assert db.rows("SELECT object, problem FROM idgen.health") == []
        return db.row("INSERT INTO events DEFAULT VALUES RETURNING position, invoice")


def give_public_to_dev(project):
    """As PostgreSQL does itself from 15 on."""
    with project.server.connect(dbname="shop") as superuser:
        superuser.execute("ALTER SCHEMA public OWNER TO dev")


def test_reset_by_dropping_the_database(project):
    give_public_to_dev(project)
    assert migrate_and_insert(project) == (1, "INV-0001")
    with project.connect() as db, raises_sqlstate("42501", 'holds extension "pg_idgen"'):
        db.execute(manual.snippet("reset"))
    project.shell("dropdb shop; createdb shop")
    assert migrate_and_insert(project) == (1, "INV-0001")


def test_reset_by_dropping_the_schema(new_server, tmp_path):
    project = Project(new_server(extension=False), tmp_path)
    _, role_and_database = manual.snippet("development-server").split("\n", 1)
    project.set_up(manual.snippet("reset-install") + role_and_database)
    give_public_to_dev(project)
    assert migrate_and_insert(project) == (1, "INV-0001")
    project.connect().execute(manual.snippet("reset"))
    assert migrate_and_insert(project) == (2, "INV-0001")

    project.shell("createdb copy; pg_dump --no-owner | psql -d copy -v ON_ERROR_STOP=1")
    insert = "INSERT INTO events DEFAULT VALUES RETURNING position > 2, invoice"
    assert project.connect("copy").row(insert) == (True, "INV-0002")
