#!/bin/sh
# Installs the Claude Code, Codex and Gemini CLIs that tests/agents runs against a mock model.
set -eu

packages="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0"
target="$(dirname "$0")/../../.tools/coding-agents"

[ "$(cat "$target/installed" 2>/dev/null)" = "$packages" ] && exit 0
mkdir -p "$target"
# shellcheck disable=SC2086
npm install --prefix "$target" --no-audit --no-fund --no-package-lock --loglevel=error $packages
echo "$packages" > "$target/installed"
