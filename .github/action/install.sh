#!/usr/bin/env bash
# Sets the step's output `binary`: the one given, else this version's verified release, else a build from source.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}/evalgate
suffix=
[[ ${RUNNER_OS:-} == Windows ]] && suffix=.exe

fail() {
  echo "::error title=evalgate::$1"
  exit 2
}

found() {
  echo "binary=$1" >>"$GITHUB_OUTPUT"
  exit 0
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c1-64
}

if [[ -n ${EVALGATE_BINARY:-} ]]; then
  [[ -f $EVALGATE_BINARY && $EVALGATE_BINARY != *$'\n'* ]] || fail "The input 'binary' does not name a file."
  # An artifact loses its permissions on the way.
  [[ -x $EVALGATE_BINARY ]] || chmod +x "$EVALGATE_BINARY"
  found "$(cd "$(dirname "$EVALGATE_BINARY")" && pwd)/$(basename "$EVALGATE_BINARY")"
fi

version=$(sed -n 's/^version = "\(.*\)".*/\1/p' "$root/Cargo.toml" | head -n 1)
asset=/v$version/evalgate-$RUNNER_OS-$RUNNER_ARCH$suffix
while read -r checksum url; do
  [[ ${url%$'\r'} == *"$asset" ]] || continue
  binary=$(mktemp -d "$RUNNER_TEMP/evalgate.XXXXXX")/evalgate$suffix
  curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 --max-time 300 \
    --output "$binary" "${url%$'\r'}" || fail "evalgate $version cannot be downloaded. Offline, pass one with the input 'binary'."
  [[ $(sha256 <"$binary") == "$checksum" ]] || fail "The download of evalgate $version has the wrong checksum, so it was not run."
  chmod +x "$binary"
  found "$binary"
done <"$root/.github/action/releases.txt"

cd "$root"
binary=$cache/$(find Cargo.toml Cargo.lock .cargo src examples/workflows -type f | LC_ALL=C sort | xargs cat | sha256)/evalgate$suffix
if [[ ! -x $binary ]]; then
  command -v cargo >/dev/null || fail "evalgate $version has no release for this runner, and building it needs Rust. Install Rust, or set the input 'binary'."
  echo "evalgate $version has no release for this runner, so it is built from source."
  cargo build --release --locked --target-dir "$cache/target"
  mkdir -p "$(dirname "$binary")"
  cp "$cache/target/$(rustc --print host-tuple)/release/evalgate$suffix" "$binary.$$"
  mv "$binary.$$" "$binary"
fi
found "$binary"
