#!/usr/bin/env bash
# Installs the programs that the tests drive, where they are missing.
# With --plan it only says what it would install, and fails if it could not.
set -euo pipefail

has() { command -v "$1" >/dev/null; }

missing=()
has chromium || missing+=(chromium)
has firefox-esr || has firefox || missing+=(firefox-esr)
PATH=$PATH:/usr/sbin has nginx || missing+=(nginx)
has redis-server || missing+=(redis-server)
has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
has npm || missing+=(npm)
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=$([ "$EUID" = 0 ] || echo sudo)
for tool in apt-get $as_root; do
  if ! has "$tool"; then
    echo "The tests need these programs, and there is no $tool to install them: ${missing[*]}." >&2
    echo "Install them and put them on the PATH, or run \`make test-quick\`, which needs none." >&2
    exit 1
  fi
done

if [ "${1:-}" = --plan ]; then
  echo "It installs with ${as_root:+sudo }apt-get: ${missing[*]}."
  # The password is asked for now, before other output can hide the prompt.
  [ -z "$as_root" ] || sudo true
  exit
fi
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive \
  apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
