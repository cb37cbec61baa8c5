# Makes tables.sql create replicated tables: sed -f replicated.sed tables.sql
#
# Each table's path in Keeper is spelt out, since the default holds a {uuid} that only ON CLUSTER
# can fill in. Every server needs <macros> for shard and replica.

s/ENGINE = \([A-Za-z]*MergeTree\)$/&()/
s|ENGINE = \([A-Za-z]*MergeTree\)(|ENGINE = Replicated\1('/clickhouse/tables/{shard}/{database}/{table}', '{replica}', |
s/'{replica}', )/'{replica}')/
