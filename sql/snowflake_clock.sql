-- Jumps themselves are in test/cluster/test_clock_jump.py.
SELECT jump, now BETWEEN statement_timestamp() AND clock_timestamp() AS is_the_time
FROM idgen_internal.steady_clock();
SHOW idgen.max_clock_jump;
SET idgen.max_clock_jump = 0;
SELECT idgen_internal.accept_clock();
SET ROLE pg_monitor;
SELECT idgen_internal.accept_clock();
RESET ROLE;
