# shellcheck shell=bash
# The heap profiler to compare with, an allocator with its own C++ new, and the usual USDT header.

packages+=(heaptrack:heaptrack zstd:zstd libjemalloc2 systemtap-sdt-dev)
