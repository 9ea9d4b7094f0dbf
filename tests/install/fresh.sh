#!/usr/bin/env bash
# fresh.sh RESOLUTION: installs embedlab as a user would, and runs smoke.py with it.
set -euo pipefail
root="$(cd "$(dirname "$0")/../.." && pwd)"
uv="${UV:-uv}"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

# A copy, since setuptools would pack whatever an earlier build left in the checkout.
mkdir source
cp -R "$root"/{src,configs,pyproject.toml,README.md,LICENSE} source
"$uv" venv --quiet --python "$(cat "$root/.python-version")"
"$uv" pip install --python .venv --resolution "$1" --compile-bytecode \
  --requirements source/pyproject.toml ./source
.venv/bin/python "$root/tests/install/smoke.py"
