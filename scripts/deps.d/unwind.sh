# shellcheck shell=bash
# Libraries full of hand-written assembly, and a compiler whose code keeps no frame pointer.

need 'check lint' libssl-dev libgmp-dev libgcrypt20-dev nettle-dev libturbojpeg0-dev
need check luajit:luajit
