-- What retention.sql does, for a ClickHouse with no TTL. Run this daily, wherever you ran tables.sql.

ALTER TABLE windows DELETE WHERE toDate(start) <= today() - 31;
ALTER TABLE samples DELETE WHERE toDate(start) <= today() - 32;
ALTER TABLE function_sums DELETE WHERE toDate(start) <= today() - 32;
ALTER TABLE stacks DELETE WHERE last_used <= today() - 33;
ALTER TABLE frames DELETE WHERE last_used <= today() - 33;
