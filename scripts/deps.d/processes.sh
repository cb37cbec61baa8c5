# shellcheck shell=bash
# The optimiser whose programs move their own text onto huge pages.

need check bolt-19
