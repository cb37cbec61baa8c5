-- Makes sqlite3 allocate often, at several sites.
CREATE TABLE t(a INTEGER PRIMARY KEY, b TEXT, c BLOB);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60000)
INSERT INTO t SELECT i, printf('%d-%s', i * 7919 % 10007, hex(i * i)), zeroblob(i % 300) FROM n;
CREATE INDEX by_b ON t(b);
SELECT count(*), sum(length(g)) FROM (SELECT group_concat(b) g FROM t GROUP BY a % 1000);
SELECT sum(length(upper(b) || replace(b, '1', 'xyz'))) FROM t;
DROP TABLE t;
