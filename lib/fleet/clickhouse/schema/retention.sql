-- Keeps 30 days, and deletes what is older, also if it is there already. Run this wherever you ran
-- tables.sql, and again after you change the numbers. ClickHouse 18 has no TTL: see expire.sql.
--
-- A window goes first, since nothing counts without it, and then what it refers to.

ALTER TABLE windows MODIFY TTL toDate(start) + INTERVAL 31 DAY;
ALTER TABLE samples MODIFY TTL toDate(start) + INTERVAL 32 DAY;
ALTER TABLE function_sums MODIFY TTL toDate(start) + INTERVAL 32 DAY;
ALTER TABLE stacks MODIFY TTL last_used + INTERVAL 33 DAY;
ALTER TABLE frames MODIFY TTL last_used + INTERVAL 33 DAY;
