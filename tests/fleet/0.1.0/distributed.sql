-- Spreads profd's tables over the cluster named profd in the server's <remote_servers>. Run this in
-- the database profd of each server that profd-push or profctl talks to, after tables.sql.
--
-- Rows replace one another only within a shard, so the sharding keys send a repeat where the
-- first went.

CREATE TABLE IF NOT EXISTS windows AS profd_shard.windows
ENGINE = Distributed(profd, profd_shard, windows, cityHash64(host));

CREATE TABLE IF NOT EXISTS samples AS profd_shard.samples
ENGINE = Distributed(profd, profd_shard, samples, cityHash64(host));

CREATE TABLE IF NOT EXISTS stacks AS profd_shard.stacks
ENGINE = Distributed(profd, profd_shard, stacks, id);

CREATE TABLE IF NOT EXISTS frames AS profd_shard.frames
ENGINE = Distributed(profd, profd_shard, frames, id);
