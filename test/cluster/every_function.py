"""Finds the three extensions' functions in the catalog, and ordinary arguments for them."""

import dataclasses

from psycopg import pq

from harness import Session

# SQL has no value of type internal to pass.
FUNCTIONS = """
    SELECT format('%s.%I', pronamespace::regnamespace, proname), provolatile = 'v',
           ARRAY(SELECT format('%s.%I', typnamespace::regnamespace, typname)
                 FROM unnest(proargtypes) WITH ORDINALITY a (type, n) JOIN pg_type ON oid = type
                 ORDER BY n),
           ARRAY(SELECT name FROM unnest(proargnames, proargmodes) a (name, mode)
                 WHERE coalesce(mode, 'i') IN ('i', 'b', 'v')),
           pronargs - pronargdefaults
    FROM pg_proc p JOIN pg_depend d ON (d.classid, d.objid) = ('pg_proc'::regclass, p.oid)
    WHERE deptype = 'e' AND refobjid IN (SELECT oid FROM pg_extension WHERE extname ~ '^pg_idgen')
      AND 'internal'::regtype <> ALL (proargtypes)
    ORDER BY 1, 3"""

EXTENSIONS = "CREATE EXTENSION pg_idgen_formats; CREATE EXTENSION pg_idgen_compat"

# What the ordinary arguments name. There is no foreign server and no registry, so no call connects.
ROLES = """
    CREATE ROLE owner; CREATE ROLE stranger;
    DO $$ BEGIN EXECUTE format('ALTER DATABASE %I OWNER TO owner', current_database()); END $$;
    GRANT CREATE ON SCHEMA public TO owner"""
GENERATORS = "SELECT public.segment_create('it'), public.snowflake_create('it')"
TABLES = """
    SELECT idgen.key_create('it');
    CREATE TABLE things (id serial PRIMARY KEY, other bigint DEFAULT snowflake_nextval());
    INSERT INTO things DEFAULT VALUES;
    SELECT series_create('it', '{YYYY}-{N}', 'year');
    CREATE TABLE bills (number text);
    SELECT series_attach('it', 'bills', 'number');
    INSERT INTO bills DEFAULT VALUES;
    CREATE SEQUENCE numbers;
    CREATE TABLE leaf AS SELECT 'moved' AS biz_tag, 5::bigint AS max_id, 10 AS step"""

BY_NAME = {
    "kind": "'segment'",
    "layout": "'default'",
    "grantee": "'stranger'",
    "alphabet": "'0123456789abcdef'",
    "code": "'1234567'",
    "length": "7",
    "bits": "63",
    "delta": "2",
    "format": "'leaf'",
    "from_table": "'public.leaf'",
    "column_name": "'id'",
}
# For the functions whose arguments need more than their names and types say.
BY_POSITION = {
    ("public.typeid_decode", 0): "'it_01h455vb4pex5vsknk084sn02q'",
    ("public.typeid_prefix", 0): "'it_01h455vb4pex5vsknk084sn02q'",
    ("public.typeid_timestamp", 0): "'it_01h455vb4pex5vsknk084sn02q'",
    ("public.uuid_unmask", 0): "'919108f7-52d1-4320-9bac-f847db4148a8'",
    ("public.ksuid_timestamp", 0): "'0ujtsYcgvSTl8PAuAdqWYSMnLOv'",
    ("public.object_id_timestamp", 0): "'507f1f77bcf86cd799439011'",
    ("public.tsid_decode", 0): "'01226N0640J7Q'",
    ("public.id_encode", 3): BY_NAME["alphabet"],
    ("public.id_decode", 3): BY_NAME["alphabet"],
    ("public.id_decode_once", 3): BY_NAME["alphabet"],
}
BY_TYPE = {
    "pg_catalog.text": "'it'",
    "pg_catalog.name": "'it'",
    "pg_catalog._name": "'{it}'",
    "pg_catalog._text": "'{port=1}'",
    "pg_catalog.cstring": "'01ARZ3NDEKTSV4RRFFQ69G5FAV'",
    "pg_catalog.bytea": "'0123456789abcdef'",
    "pg_catalog.bool": "false",
    "pg_catalog.date": "'2026-01-01'",
    "pg_catalog.int2": "1",
    "pg_catalog.int4": "1",
    "pg_catalog.int8": "1",
    'pg_catalog."numeric"': "1",
    "pg_catalog._int8": "'{1,2}'",
    'pg_catalog."timestamp"': "'2023-05-05 00:00'",
    "pg_catalog.float8": "0.5",
    "pg_catalog.oid": "1417",  # pg_foreign_server, for validators
    "pg_catalog._oid": "ARRAY['public.things'::pg_catalog.regclass]",
    "pg_catalog.regclass": "'public.things'",
    "pg_catalog.timestamptz": "'2023-05-05 00:00+00'",
    'pg_catalog."interval"': "'1 s'",
    "pg_catalog.uuid": "'017f22e2-79b0-7cc3-98c4-dc0c0c07398f'",
    "pg_catalog.jsonb": "'{}'",
    "pg_catalog.anyelement": "NULL::idgen.segments",
    "pg_catalog.pg_node_tree": "(SELECT adbin FROM pg_catalog.pg_attrdef LIMIT 1)",
    "pg_catalog.pg_attribute": """(SELECT a FROM pg_catalog.pg_attribute a
        WHERE attrelid OPERATOR(pg_catalog.=) 'public.things'::pg_catalog.regclass
          AND attnum OPERATOR(pg_catalog.=) 1)""",
    "pg_catalog.pg_sequence": """(SELECT s FROM pg_catalog.pg_sequence s
        WHERE seqrelid OPERATOR(pg_catalog.=) 'public.numbers'::pg_catalog.regclass)""",
    "public.typeid": "'it_01h455vb4pex5vsknk084sn02q'",
    "public.ulid": "'01ARZ3NDEKTSV4RRFFQ69G5FAV'",
}


@dataclasses.dataclass
class Function:
    name: str
    is_volatile: bool
    types: list[str]
    names: list[str]
    required: int

    def ordinary(self) -> list[str | None]:
        """None leaves an argument at its default."""
        return [self._ordinary(i) if i < self.required else None for i in range(len(self.types))]

    def _ordinary(self, index: int) -> str:
        if (self.name, index) in BY_POSITION:
            return BY_POSITION[self.name, index]
        name, type = self.names[index] if self.names else "", self.types[index]
        if index == 0 and self.name.endswith("_create"):
            return "'new'"
        if name == "sequence" and type == "pg_catalog.regclass":
            return "'public.numbers'"
        if type not in BY_TYPE:
            assert type.startswith("idgen"), f"{self.name} needs a value of type {type} in BY_TYPE"
            return f"(SELECT r FROM {type} r LIMIT 1)"
        return BY_NAME.get(name, BY_TYPE[type])

    def call(self, arguments: list[str | None]) -> str:
        """In the select list, where LIMIT stops a function that returns a set."""
        words = []
        for index, (type, value) in enumerate(zip(self.types, arguments)):
            if value is not None:
                label = f'"{self.names[index]}" => ' if index >= self.required else ""
                words.append(label + (value if "anyelement" in type else f"({value})::{type}"))
        return f"SELECT {self.name}({', '.join(words)}) LIMIT 10"


def every_function(db: Session) -> list[Function]:
    functions = [Function(*row) for row in db.rows(FUNCTIONS)]
    expected = {"public.segment_next", "idgen.key_create", "public.nanoid", "public.gen_ulid"}
    assert expected <= {one.name for one in functions}
    return functions


def set_up(db: Session) -> None:
    db.execute(f"{EXTENSIONS}; {ROLES}; SET ROLE owner; {TABLES}; RESET ROLE")


def attempt(db: Session, script: str) -> tuple[str, str]:
    """The SQLSTATE, or "" for success, and the message. Whatever can be is rolled back."""
    result = db.pgconn.exec_(f"BEGIN; {script}".encode())
    message = result.error_message.decode(errors="replace")
    assert db.pgconn.status == pq.ConnStatus.OK, f"the backend died: {script}\n{message}"
    db.pgconn.exec_(b"ROLLBACK")
    return (result.error_field(pq.DiagnosticField.SQLSTATE) or b"").decode(), message
