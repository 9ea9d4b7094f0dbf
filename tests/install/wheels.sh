#!/usr/bin/env bash
# Checks that no platform that the README names needs a compiler.
set -euo pipefail
cd "$(dirname "$0")/../.."
export MACOSX_DEPLOYMENT_TARGET=14.0

# ANTLR, which Hydra needs, has no wheel but is plain Python.
resolve() {
  "${UV:-uv}" pip compile pyproject.toml --quiet --python-version "$(cat .python-version)" \
    --python-platform "$platform" --only-binary :all: --no-binary antlr4-python3-runtime "$@" >/dev/null
}

for platform in {x86_64,aarch64}-manylinux_2_28 aarch64-apple-darwin x86_64-pc-windows-msvc; do
  echo "Wheels for $platform"
  resolve --extra wandb --extra mlflow
  resolve --extra dev --constraint constraints.txt
done
