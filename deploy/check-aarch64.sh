#!/bin/sh
# Fails unless every core dependency has a wheel for 64-bit Raspberry Pi OS 12 and 13. Needs uv and an index.
set -eu
cd "$(dirname "$0")/.."
for python in 3.11 3.13; do
    uv pip compile pyproject.toml --quiet --no-header --no-annotate --only-binary :all: \
        --python-version "$python" --python-platform aarch64-manylinux_2_36
done
