# shellcheck shell=bash
# A runtime whose compiled code runs on stacks of its own.

need check erlang-base:erlc
