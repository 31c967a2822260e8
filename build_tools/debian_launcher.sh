#!/bin/sh
# Starts the program of this script's name from the Debian packages that are unpacked around it, with
# their own C library. setup.sh copies the script to the folder's top, and links to it from bin/.
#
# ggml looks for backends beside the running executable, which here is the dynamic loader, so the
# copy of the loader among the backends is the one to start.
top=$(dirname "$0")/..
libraries=$top/usr/lib/$(uname -m)-linux-gnu

# The option replaces LD_LIBRARY_PATH, in which the simulators name their libraries.
exec "$libraries"/ggml/backends*/ld.so \
  --library-path "$libraries:$libraries/llama${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
  "$top/usr/bin/${0##*/}" "$@"
