# shellcheck shell=bash
# The Perls whose frames profd names.

need bench perl-doc
