-- Nothing here contacts etcd; test/cluster does that.
\set SHOW_CONTEXT never

CREATE SERVER e FOREIGN DATA WRAPPER idgen_etcd
    OPTIONS (endpoints '127.0.0.1:1', key_prefix '/ids/', timeout '500 ms', sslrootcert 'ca.pem');
CREATE USER MAPPING FOR PUBLIC SERVER e
    OPTIONS (user 'u', password 'p', sslcert 'c.pem', sslkey 'k.pem', password_required 'off');

-- Endpoints, as people write them
ALTER SERVER e OPTIONS (SET endpoints ' a:2379 , B.example:2379,[::1]:2379, ');
ALTER SERVER e OPTIONS (SET endpoints 'HTTPS://a:2379/,https://b:2379');
ALTER SERVER e OPTIONS (SET endpoints 'http://127.0.0.1:1');
ALTER SERVER e OPTIONS (SET endpoints ' , ');
ALTER SERVER e OPTIONS (SET endpoints 'a');
ALTER SERVER e OPTIONS (SET endpoints 'a:65536');
ALTER SERVER e OPTIONS (SET endpoints 'a:1 b:2');
ALTER SERVER e OPTIONS (SET endpoints 'a:1/path');
ALTER SERVER e OPTIONS (SET endpoints 'file://a:1');
ALTER SERVER e OPTIONS (SET endpoints 'https://u:secret@a:1');
ALTER SERVER e OPTIONS (SET endpoints 'http://a:1,https://b:1');
SELECT idgen_internal.etcd_validator(ARRAY['endpoints=' || repeat('a:1,', 17)],
                                     'pg_foreign_server'::regclass);

-- Other options
ALTER SERVER e OPTIONS (password 'p');
\set VERBOSITY terse
ALTER SERVER e OPTIONS (host 'a');
ALTER SERVER e OPTIONS (password_required 'false');
ALTER SERVER e OPTIONS (SET sslrootcert '');
ALTER SERVER e OPTIONS (SET timeout '0');
ALTER USER MAPPING FOR PUBLIC SERVER e OPTIONS (endpoints 'a:1');
ALTER USER MAPPING FOR PUBLIC SERVER e OPTIONS (SET user '');
ALTER FOREIGN DATA WRAPPER idgen_etcd OPTIONS (endpoints 'a:1');

CREATE SERVER second FOREIGN DATA WRAPPER idgen_etcd OPTIONS (endpoints '127.0.0.1:1');
SELECT segment_create('bad', source => 'e,second');

-- Only a superuser may name a file of the server, or send one elsewhere.
CREATE ROLE regress_etcd_user;
SET ROLE regress_etcd_user;
CREATE SERVER mine FOREIGN DATA WRAPPER idgen_etcd OPTIONS (endpoints '127.0.0.1:1');
RESET ROLE;
GRANT USAGE ON FOREIGN DATA WRAPPER idgen_etcd TO regress_etcd_user;
ALTER SERVER e OWNER TO regress_etcd_user;
SET ROLE regress_etcd_user;
CREATE SERVER mine FOREIGN DATA WRAPPER idgen_etcd OPTIONS (endpoints 'https://127.0.0.1:1');
ALTER SERVER mine OPTIONS (sslrootcert 'f');
ALTER SERVER mine OPTIONS (sslcert 'f');
ALTER SERVER mine OPTIONS (sslkey 'f');
CREATE USER MAPPING FOR CURRENT_USER SERVER mine OPTIONS (sslcert 'f');
CREATE USER MAPPING FOR CURRENT_USER SERVER mine OPTIONS (sslkey 'f');
CREATE USER MAPPING FOR CURRENT_USER SERVER mine OPTIONS (password_required 'false');
ALTER SERVER e OPTIONS (SET endpoints '127.0.0.1:2');
RESET ROLE;

DROP USER MAPPING FOR PUBLIC SERVER e;
DROP SERVER e, second, mine;
DROP OWNED BY regress_etcd_user;
DROP ROLE regress_etcd_user;
