\set aid random(1, 499990)
SELECT sum(abalance) FROM pgbench_accounts WHERE aid BETWEEN :aid AND :aid + 5;
SELECT aid, bbalance FROM pgbench_accounts JOIN pgbench_branches USING (bid) WHERE aid >= :aid ORDER BY aid LIMIT 3;
UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid BETWEEN :aid AND :aid + 1;
