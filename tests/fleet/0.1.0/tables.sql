-- profd's tables in ClickHouse. On one node, run this in the database profd. With shards, run it
-- in the database profd_shard of each, and then run distributed.sql.
--
-- Every table replaces a row by a later one with the same key, so a repeated insert changes
-- nothing. Until parts are merged both are there: read windows and samples with FINAL.

-- A row for each window of each host. It is written last, and names the batch of samples that
-- counts. So a window is seen whole or not at all, and sending it again replaces it whole.
CREATE TABLE IF NOT EXISTS windows (
	start DateTime('UTC'),
	seconds UInt16,     -- at most 3600, and 0 if a longer window has taken its place
	host String,
	batch UInt64,       -- a hash of the window's samples, their host and their time
	sent_ns UInt64,
	sampled_ns UInt64,  -- how much of the window profd was sampling in
	cpus UInt32,
	kept UInt64,        -- counts of samples
	idle UInt64,
	lost UInt64,
	losses UInt32       -- bits: 8 stacks were folded, 16 processes were pooled
) ENGINE = ReplacingMergeTree(sent_ns)
PARTITION BY toYYYYMMDD(start)
ORDER BY (start, host);

-- A row for each process and event of a window, and another for every further 256 stacks.
CREATE TABLE IF NOT EXISTS samples (
	start DateTime('UTC'),
	seconds UInt16,
	host String,
	batch UInt64,
	part UInt32,
	event String,
	weight_unit UInt8,  -- 0 ns of CPU time, 1 ns of waiting, 2 a count, 3 bytes, 4 bytes held
	period UInt64,      -- the nominal weight of one sample
	pid UInt32,         -- 0 if processes were pooled
	uid UInt32,
	comm String,
	unit String,
	cgroup String,
	container String,
	label_keys Array(String),
	label_values Array(String),
	total_count UInt64, -- the sums of counts and weights
	total_weight UInt64,
	stack_ids Array(UInt64),
	leaf_ids Array(UInt64), -- the innermost frame of each stack
	counts Array(UInt32),
	weights Array(UInt64)
) ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMMDD(start)
ORDER BY (start, host, batch, part)
SETTINGS index_granularity = 512;

-- Stacks and frames are kept once for the whole fleet, under a hash of their contents.
CREATE TABLE IF NOT EXISTS stacks (
	id UInt64,
	last_used Date,         -- in UTC
	frame_ids Array(UInt64) -- the outermost first
) ENGINE = ReplacingMergeTree(last_used)
ORDER BY id
SETTINGS index_granularity = 256;

CREATE TABLE IF NOT EXISTS frames (
	id UInt64,
	last_used Date,
	kind UInt8,     -- 0 native, 1 kernel, 2 inlined, 3 JIT, 4 interpreted, 5 [truncated]
	flags UInt32,   -- bits: 1 it has no symbol
	name String,
	file String,    -- the program or library
	source String   -- the script, or why the stack is truncated
) ENGINE = ReplacingMergeTree(last_used)
ORDER BY id
SETTINGS index_granularity = 256;
