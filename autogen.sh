#!/bin/sh
# Generates configure in a git checkout. A release tarball already has it.
set -eu
cd "$(dirname "$0")"
for tool in autoconf automake pkg-config; do
    command -v "$tool" >/dev/null || {
        echo "autogen.sh: $tool is missing. Install it, or run ./quickstart, which does." >&2
        exit 1
    }
done
autoreconf --install
