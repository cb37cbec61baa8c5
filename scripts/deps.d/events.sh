# shellcheck shell=bash
# The heap profiler to compare with, an allocator with its own C++ new, and the usual USDT header.

need 'check bench' heaptrack:heaptrack zstd:zstd
need check libjemalloc2
need 'check lint' systemtap-sdt-dev
