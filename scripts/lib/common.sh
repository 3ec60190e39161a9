# shellcheck shell=bash
# Sourced by every script: the checkout, the cache, and packages on demand.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# Slow to make and independent of the checkout, so every clone shares it.
dev_cache=${ZLUDAPACK_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/zludapack-dev}
llvm=${ZLUDAPACK_LLVM:-19}
export root dev_cache llvm
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"

step() { printf '\n== %s\n' "$*" >&2; }

# timed NAME COMMAND...: runs it, and says how long it took.
timed() {
  local name=$1 start=$SECONDS
  shift
  "$@"
  printf '== %s took %d:%02d\n' "$name" $(((SECONDS - start) / 60)) $(((SECONDS - start) % 60)) >&2
}

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# need_packages NAME...: installs the Debian packages that are missing.
need_packages() {
  local name missing=()
  command -v dpkg-query >/dev/null || die "these scripts need Debian or Ubuntu; elsewhere install $* and use CMake"
  for name in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null)" = installed ] || missing+=("$name")
  done
  [ ${#missing[@]} = 0 ] && return
  step "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_conda NAME PLATFORM SPEC...: makes $dev_cache/NAME from conda-forge. Fails if that cannot be had.
need_conda() (
  prefix=$dev_cache/$1 platform=$2
  shift 2
  mkdir -p "$dev_cache"
  exec 8>"$dev_cache/conda.lock"
  flock 8
  [ -e "$prefix/.complete" ] && return
  command -v micromamba >/dev/null || return 1
  step "Installing $* for $platform"
  rm -rf "$prefix"
  CONDA_OVERRIDE_WIN=10 micromamba create -q -y -r "$dev_cache/mamba" -p "$prefix" --platform "$platform" \
    --override-channels -c conda-forge "$@" >/dev/null && touch "$prefix/.complete"
)
