# shellcheck shell=bash disable=SC2034,SC2154
# Sourced by the scripts that publish a folder as a GitHub release.

version=$(sed -n 's/^project(zludapack VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt")

# with_secret_key COMMAND...: runs it with $key_file holding the text of $SECRET_KEY, or empty if there is none.
with_secret_key() {
  local key_file=
  [ -z "${SECRET_KEY:-}" ] || key_file=$(mktemp)
  (
    trap 'rm -f "$key_file"' EXIT
    [ -z "$key_file" ] || printf '%s\n' "$SECRET_KEY" >"$key_file"
    "$@"
  )
}

# sign FILE: within with_secret_key.
sign() {
  need_packages minisign
  minisign -S -s "$key_file" -m "$1" <<<"${ZLUDAPACK_KEY_PASSWORD:-}" >&2
}

# Reads what `zludapack matrix` prints.
cell_names() { grep -oP '"name":"\K[^"]+'; }

# The functions below publish the folder $dist as the release $tag of $repository.

release() { gh release "$1" "$tag" --repo "$repository" "${@:2}"; }

# As PEP 440 and SemVer mark one.
is_prerelease() {
  grep -qiE '(^|[v.])[0-9]+[._-]?(a|b|c|rc|alpha|beta|pre|preview|dev)([^a-z]|$)|\.[0-9]+\.[0-9]+-|nightly' <<<"$1"
}

# As a draft, so that nobody sees a release with half of its files.
open_release() {
  local id versions
  command -v gh >/dev/null || need_packages gh
  release view >/dev/null 2>&1 || release create --draft --verify-tag --generate-notes
  # Jobs that start together each get a draft. All go on with the first.
  for id in $(TAG=$tag gh api "repos/$repository/releases" --jq \
    'map(select(.tag_name == env.TAG)) | sort_by(.id) | .[1:][] | select(.draft and .assets == []) | .id'); do
    gh api --method DELETE "repos/$repository/releases/$id" || true
  done
  assets=$(release view --json assets --jq '.assets[].name')
  if [ ! -e "$dist/SHA256SUMS.minisig" ] && grep -qx SHA256SUMS.minisig <<<"$assets"; then
    die "$tag is signed, and these files are not; give the secret key"
  fi
  # Apps update from the latest release, and that is never a prerelease.
  versions=$(grep -shoP '^  "version": "\K[^"+]+' "$dist"/*-win32-x64.json || true)
  if is_prerelease "$tag"$'\n'"$versions"; then release edit --prerelease; fi
}

# upload_files [FIND-TEST...]
upload_files() {
  local files
  mapfile -d '' files < <(find "$dist" -maxdepth 1 -type f ! -name '.*' "$@" -print0 | LC_ALL=C sort -z)
  release upload --clobber "${files[@]}"
}

# upload_list FILE NAME: with its signature first, if it has one.
upload_list() {
  local ending
  for ending in .minisig ''; do
    [ -e "$1$ending" ] || continue
    cp "$1$ending" "$work/$2$ending" && release upload --clobber "$work/$2$ending" || return
  done
}

download_lists() { rm -rf "$1" && release download --pattern 'SHA256SUMS-*' --dir "$1"; }

# Fails if another job got in between. Our key must not sign what it has not signed before, so such lines become comments.
merge_lists() {
  local list
  download_lists "$work/before" || return
  for list in "$work/before/$own" "$work/before"/*; do
    [[ $list != *.minisig ]] || continue
    if [ -z "$key_file" ] || minisign -Vq -p "$work/key.pub" -m "$list" >&2; then awk 1 "$list"; else awk '{ print "# " $0 }' "$list"; fi
  done | awk '!seen[/^#/ ? $0 : substr($0, 67)]++' | LC_ALL=C sort -k 2 >"$work/merged"
  [ -z "$key_file" ] || sign "$work/merged" || return
  upload_list "$work/merged" SHA256SUMS && download_lists "$work/after" && diff -r "$work/before" "$work/after" >/dev/null
}

# upload_as_one_of_several [CELL...]: within with_secret_key. Sets $waits_for to a cell that the release still lacks.
# A release has no lock. So each job uploads a list of its own, and merges them all until none has changed meanwhile.
upload_as_one_of_several() {
  local work=$dist/.publish own attempt cell
  own=SHA256SUMS-$(grep -v '^#' "$dist/SHA256SUMS" | cut -c67- | sha256sum | cut -c1-12)
  rm -rf "$work" && mkdir "$work"
  if [ -n "$key_file" ]; then
    need_packages minisign
    minisign -R -s "$key_file" -p "$work/key.pub" <<<"${ZLUDAPACK_KEY_PASSWORD:-}" >&2
  fi
  if grep -qx SHA256SUMS <<<"$assets" && ! grep -q '^SHA256SUMS-' <<<"$assets"; then
    release download --pattern 'SHA256SUMS*' --dir "$work/earlier"
    upload_list "$work/earlier/SHA256SUMS" SHA256SUMS-from-before
  fi
  upload_files ! -name 'SHA256SUMS*'
  upload_list "$dist/SHA256SUMS" "$own"
  for ((attempt = 1; ; attempt++)); do
    merge_lists && break
    [ "$attempt" -lt 10 ] || die "cannot bring the SHA256SUMS of $tag up to date"
    sleep $((RANDOM % (attempt * 2)))
  done
  waits_for=
  for cell in "$@"; do
    grep -qxF -e "$cell" -e "$cell.001" < <(grep -v '^#' "$work/merged" | cut -c67-) || waits_for=$cell
  done
  rm -r "$work"
}

make_public() {
  local latest flags=()
  # GitHub would make a fix for an old version the latest release.
  latest=$(gh release view --repo "$repository" --json tagName --jq .tagName 2>/dev/null || true)
  if [ "${latest%%[0-9]*}" = "${tag%%[0-9]*}" ] && ! is_prerelease "$latest" && ! printf '%s\n' "$latest" "$tag" | sort -CV; then
    flags=(--latest=false)
  fi
  release edit --draft=false "${flags[@]}"
}
