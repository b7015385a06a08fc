"""TLS, certificates and passwords for etcd, as a source and as a registry."""

import re
import time
import urllib.parse
import urllib.request

import psycopg
import pytest

from harness import manual, raises_sqlstate, scratch_directory, system, wait_until
from harness.etcd import Etcd
from registry_fixtures import await_state, number, prefixed
from registry_fixtures import status as registry_status
from source_fixtures import add_source, add_tag, draw, new_etcd, set_timeout, status

__all__ = ["new_etcd"]

PASSWORD = 's3cret "w0rd\\@é'
IN_A_URI = urllib.parse.quote(PASSWORD)
QUICK = "--bcrypt-cost=4"


@pytest.fixture(scope="module")
def pem():
    """A directory of certificates and their keys. `ca` has signed all but `stranger`."""
    directory = scratch_directory()
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    for name, subject, options in [
        ("ca", "/CN=ca", []),
        ("stranger", "/O=stranger", []),
        ("etcd", "/O=etcd", [*signed, "-addext", "subjectAltName=IP:127.0.0.1"]),
        ("client", "/O=client", signed),
        ("named", "/CN=idgen", signed),
    ]:
        system.run("openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt",
                   "ec_paramgen_curve:P-256", "-subj", subject, "-keyout", f"{name}.key",
                   "-out", f"{name}.crt", *options, cwd=directory)
        system.give_to_server_user(directory / f"{name}.key")
    return directory


@pytest.fixture
def tls_etcd(new_etcd, pem):
    files = [f"--cert-file={pem}/etcd.crt", f"--key-file={pem}/etcd.key"]
    clients = [f"--trusted-ca-file={pem}/ca.crt", "--client-cert-auth"]
    etcd = Etcd(*files, *clients, QUICK, scheme="https")
    etcd.credentials = [f"--cacert={pem}/ca.crt", f"--cert={pem}/client.crt",
                        f"--key={pem}/client.key"]
    with etcd:
        yield etcd


def require_passwords(etcd, password=PASSWORD):
    for line in manual.snippet("etcd-user").splitlines():
        etcd.command(*(word.replace("secret", password) for word in line.split()[1:]))
    etcd.command("user", "add", "root:root")
    etcd.command("user", "grant-role", "root", "root")
    etcd.command("auth", "enable")
    etcd.credentials.append("--user=root:root")


def map_user(db, options, role="PUBLIC"):
    db.execute(f"DROP USER MAPPING IF EXISTS FOR {role} SERVER r")
    db.execute(f"CREATE USER MAPPING FOR {role} SERVER r OPTIONS ({options})")


def certificate(pem, name):
    return f"sslcert '{pem}/{name}.crt', sslkey '{pem}/{name}.key'"


def await_problem(server, text):
    server.connect(options="-c idgen.registry_timeout=1").execute(
        "DO $$ BEGIN PERFORM idgen.node_id(); EXCEPTION WHEN OTHERS THEN END $$")
    wait_until(lambda: text in (registry_status(server, "problem") or ""), text)


def test_the_manual(server, new_etcd):
    etcd = new_etcd(QUICK)
    require_passwords(etcd, "secret")
    block = manual.named_block("etcd-source")
    block.text = block.text.replace("endpoints 'a:2379,b:2379,c:2379'", etcd.options)
    assert etcd.options in block.text
    manual.run_blocks(server, [block])
    assert server.value("SELECT segment_next('orders')") == 2


def test_passwords_work_and_are_never_shown(server, db, new_etcd):
    etcd = new_etcd(QUICK)
    add_source(db, etcd)
    add_tag(db, etcd)
    add_tag(db, etcd, "early")
    login = f"user 'idgen', password '{PASSWORD}'"
    # The mapping may come before etcd asks for passwords.
    map_user(db, login)
    assert draw(db, tag="early") == [1]
    require_passwords(etcd)
    assert draw(db, 150, "early")[-1] == 151

    db.execute("DROP USER MAPPING FOR PUBLIC SERVER r")
    with raises_sqlstate("28P01", "user name is empty"):
        draw(db)
    map_user(db, f"user 'idgen', password 'not {PASSWORD}'")
    with raises_sqlstate("28P01", "authentication failed") as error:
        draw(db)
    assert "w0rd" not in f"{error}{status(db, 'source_error')}{server.log()}"
    map_user(db, login)
    assert draw(db) == [1]
    db.execute("ALTER SERVER r OPTIONS (key_prefix 'forbidden:')")
    with raises_sqlstate("42501", "permission denied"):
        db.execute("SELECT idgen.source_init('t')")


@pytest.mark.parametrize("kind", ["simple", "jwt"])
def test_an_expired_token_is_replaced(new_server, new_etcd, pem, kind):
    jwt = f"--auth-token=jwt,priv-key={pem}/etcd.key,sign-method=ES256,ttl=2s"
    etcd = new_etcd(QUICK, "--auth-token-ttl=1" if kind == "simple" else jwt, size=3)
    require_passwords(etcd)
    uri = etcd.uri("/pg_idgen/shop").replace("//", f"//idgen:{IN_A_URI}@")
    server = new_server({"shared_preload_libraries": "pg_idgen", **prefixed(node_registry=uri)})
    db = server.connect()
    add_source(db, etcd)
    map_user(db, f"user 'idgen', password '{PASSWORD}'")
    add_tag(db, etcd)
    assert (draw(db), number(server)) == ([1], 0)

    def refused_tokens(method):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        text = "".join(opener.open(f"{one.url}/metrics").read().decode() for one in etcd.members)
        pattern = rf'grpc_code="Unauthenticated",grpc_method="{method}".* (\d+)'
        return sum(map(int, re.findall(pattern, text)))

    wait_until(lambda: refused_tokens("Txn"), "the registry's token to expire")
    time.sleep(0.5)
    assert draw(db, 200) == list(range(2, 202))
    assert refused_tokens("Range")
    await_state(server, "active")


def test_tls_checks_both_sides(db, tls_etcd, pem):
    add_source(db, tls_etcd, options=f"timeout '60s', sslrootcert '{pem}/stranger.crt'")
    add_tag(db, tls_etcd)
    map_user(db, certificate(pem, "client"))
    with raises_sqlstate("08004", "certificate"):
        draw(db)
    db.execute(f"ALTER SERVER r OPTIONS (DROP sslrootcert, SET endpoints 'https://"
               f"{tls_etcd.endpoints}')")
    with raises_sqlstate("08004", "certificate"):
        draw(db)
    # The certificate is for the address, and not for this name.
    by_name = tls_etcd.options.replace("127.0.0.1", "localhost")
    db.execute(f"ALTER SERVER r OPTIONS (sslrootcert '{pem}/ca.crt', SET {by_name})")
    set_timeout(db, "500ms")

    def fails_for_the_name():
        with pytest.raises(psycopg.OperationalError) as failure:
            draw(db)
        return "name 'localhost'" in str(failure.value)

    # It may have a second address, where nothing listens.
    wait_until(fails_for_the_name)
    db.execute(f"ALTER SERVER r OPTIONS (SET {tls_etcd.options})")
    map_user(db, certificate(pem, "stranger"))
    with raises_sqlstate("08001"):
        draw(db)
    set_timeout(db, "60s")
    map_user(db, certificate(pem, "missing"))
    with raises_sqlstate("08004", "missing.crt"):
        draw(db)
    map_user(db, certificate(pem, "named"))
    assert draw(db, 250) == list(range(1, 251))

    require_passwords(tls_etcd)
    with raises_sqlstate("08004", "common name"):
        draw(db, 1000)


def test_an_ordinary_role_cannot_borrow_the_certificate(server, db, tls_etcd, pem):
    files = f"sslrootcert '{pem}/ca.crt', {certificate(pem, 'client')}"
    add_source(db, tls_etcd, options=f"timeout '60s', {files}")
    db.execute("""CREATE ROLE owner LOGIN; GRANT CREATE ON SCHEMA idgen TO owner;
                  GRANT USAGE ON FOREIGN SERVER r TO owner""")
    owner = server.connect(user="owner")
    for tag in ("t", "waived"):
        add_tag(owner, tls_etcd, tag)
    with raises_sqlstate("2F003", "password_required"):
        draw(owner)
    # A password that etcd does not check is no better.
    map_user(owner, f"user 'idgen', password '{PASSWORD}'", "owner")
    with raises_sqlstate("2F003"):
        draw(owner)
    map_user(db, "password_required 'false'", "owner")
    assert draw(owner, tag="waived") == [1]
    require_passwords(tls_etcd)
    map_user(owner, f"user 'idgen', password '{PASSWORD}'", "owner")
    assert draw(owner) == [1]


def test_a_registry_with_tls_and_a_password(new_server, tls_etcd, pem):
    require_passwords(tls_etcd)
    passfile = scratch_directory() / "password"
    start = f"etcds://idgen@{tls_etcd.endpoints}/pg_idgen/shop"
    files = f"sslrootcert={pem}/ca.crt&sslcert={pem}/client.crt&sslkey={pem}/client.key"
    server = new_server(prefixed(registry_timeout="60s"))
    for uri, rule in [
        (f"{start}?{files}&password={IN_A_URI}", "passfile"),
        (start.replace("@", f":{IN_A_URI}@"), "shared_preload_libraries"),
        (f"{start}?sslmode=require", "The form for etcd"),
        (f"{start}?passfile=%zz", "The form for etcd"),
        (f"etcd://{tls_etcd.endpoints}", "The form for etcd"),
        (f"etcd://{tls_etcd.endpoints}/ids?passfile={passfile}", "needs a user"),
    ]:
        server.configure(prefixed(node_registry=uri))
        with raises_sqlstate("55000", rule) as error:
            number(server)
        assert "w0rd" not in str(error)

    server.configure(prefixed(node_registry=f"{start}?{files}&passfile={passfile}"))
    await_problem(server, "could not open the passfile")
    passfile.write_text("wrong\n")
    await_problem(server, "authentication failed")
    passfile.write_text(f"{PASSWORD}\r\n")
    assert number(server) == 0


def test_a_token_from_before_a_restore_is_given_up(db, new_etcd):
    etcd = new_etcd(QUICK)
    require_passwords(etcd)
    add_source(db, etcd)
    map_user(db, f"user 'idgen', password '{PASSWORD}'")
    add_tag(db, etcd)
    # A token names an index of the log, which a restored etcd will not reach by itself.
    for value in range(20):
        etcd.put("other", value)
    set_timeout(db, "60 s")
    assert draw(db) == [1]
    etcd.restore(etcd.snapshot())
    assert draw(db, 300)[-1] == 301
