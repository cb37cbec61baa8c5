-- profd's tables in ClickHouse. On one node, run this in the database profd. With shards, run it
-- in the database profd_shard of each, and then run distributed.sql.
--
-- It only adds what is missing, so running it again is the upgrade. retention.sql expires old data.
--
-- The first four tables replace a row by a later one with the same key, so a repeated insert changes
-- nothing. Until parts are merged both are there: read windows and samples with FINAL.

-- A row for each window of each host. It follows the batch of samples that counts, and names
-- it. So a window is seen whole or not at all, and sending it again replaces it whole.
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
	losses UInt32       -- bits: 8 stacks were folded, 16 processes were pooled, 64 history was
	                    -- damaged, 128 isolated CPUs were left out, 256 labels were folded,
	                    -- 65536 off-cpu was off; the higher ones are for other events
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
	flags UInt32,   -- bits: 1 it has no symbol, 2 its source tells it from others of its name
	name String,
	file String,    -- the program or library
	source String   -- the script or source file, or why the stack is truncated
) ENGINE = ReplacingMergeTree(last_used)
ORDER BY id
SETTINGS index_granularity = 256;

-- What each function has cost the whole fleet, by minute and by hour. Here a repeated insert does
-- count twice, but so does the row of kind 0 that comes with it. profctl compares those rows with
-- windows, and corrects its answer from the samples of any window that is not here exactly once.
CREATE TABLE IF NOT EXISTS function_sums (
	minutes UInt8,          -- 1 or 60
	start DateTime('UTC'),  -- of the minute or the hour in which the windows start
	event String,           -- empty for kind 0
	weight_unit UInt8,
	kind UInt8,             -- the id is 0 a batch, 1 a frame, 2 a stack that lists frames of one
	                        -- name, 3 a whole stack, 4 unused: these samples end in a hidden
	                        -- frame, 5 a hidden frame
	shown_in UInt8,         -- 1 only --frames all, 2 only --frames program, 0 both
	id UInt64,
	window_start DateTime('UTC'), -- of a batch
	shard_key UInt16,       -- the same throughout an insert
	self_count UInt64,      -- of a batch: how often it was added
	self_weight UInt64,
	callees_count UInt64,   -- the total, less self
	callees_weight UInt64
) ENGINE = SummingMergeTree((self_count, self_weight, callees_count, callees_weight))
PARTITION BY toYYYYMMDD(start)
ORDER BY (minutes, start, event, weight_unit, kind, shown_in, id);
