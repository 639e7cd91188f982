#!/usr/bin/env bash
# Temporal's dev server, for the workflow tests.
set -euo pipefail
cd "$(dirname "$0")/../.."

version=1.7.0
folder="$PWD/.tools/temporal"
if ! "$folder/bin/temporal" --version 2>/dev/null | grep -qF "$version"; then
  rm -rf "$folder"
  micromamba create --yes --quiet --prefix "$folder" -c conda-forge "temporalio-cli=$version"
fi
