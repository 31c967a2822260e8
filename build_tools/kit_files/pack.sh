#!/usr/bin/env bash
# pack.sh BUILD ARCHIVE: packs the hardware kit from a finished build, and prints the archive's path.
set -euo pipefail
# shellcheck source=build_tools/setup.sh
source "$(dirname "$0")/../setup.sh"
export LC_ALL=C

(($# == 2)) || fail "usage: pack.sh BUILD ARCHIVE"
lists=$1/build_tools/kit_files
archive=$2
most_bytes=55000000
glibc='^(ld-linux.*|lib(anl|c|dl|m|mvec|pthread|resolv|rt|util)\.so\..*)$'
nvidia='^lib(cublas|cublasLt|cudart)\.so' # Not ours to pass on, and hundreds of megabytes.

[[ -f $lists/programs.txt ]] || fail "$1 is not a build folder of Halyard's"
[[ ! -d $archive ]] || fail "$archive is a folder; name the archive to write"
mapfile -t programs <"$lists/programs.txt"
mapfile -t kernels <"$lists/kernels.txt"
mapfile -t parts <"$lists/parts.txt"
mapfile -t ggml <"$lists/ggml.txt"

stage=$(mktemp --directory)
partial=$archive.partial
trap 'rm -rf -- "$stage" "$partial"' EXIT
kit=$stage/halyard-kit
mkdir -p "$kit"/{bin,lib}

for program in "${programs[@]}"; do
  [[ -f $program ]] || fail "$program is not built"
  strip --strip-unneeded -o "$kit/bin/${program##*/}" "$program"
done

needed=$(ldd "${programs[@]}" "${kernels[@]}")
if grep 'not found' <<<"$needed" >&2; then
  fail "a library is missing from this machine"
fi
while read -r name path; do
  [[ $name =~ $glibc || $name =~ $nvidia ]] && continue
  if [[ $name == libhalyard.so* ]]; then
    strip --strip-unneeded -o "$kit/lib/$name" "$path"
    continue
  fi
  install --mode=644 "$path" "$kit/lib/$name"
  parts+=("*/$name")
done < <(sed -n 's/^\t\(.*\) => \(.*\) (0x.*/\1 \2/p' <<<"$needed" | sort --unique)

"$root/build_tools/package/copy_licences.sh" "$kit/licences" "${parts[@]}" ||
  fail "a licence is missing, so its code cannot be passed on"

if ((${#ggml[@]} > 0)); then
  "$root/build_tools/kit_files/pack_ggml.sh" "$kit" "${ggml[@]}"
else
  say "the ggml steps are left out, since this build has no backend for Debian's ggml"
fi

# The newest version of glibc that these files refer to.
newest_glibc() {
  readelf --version-info --wide "$@" | sed -n 's/.*Name: GLIBC_\([0-9.]*\) .*/\1/p' |
    sort --version-sort | tail -n 1
}

mapfile -t without_runtime < <(
  find "$kit"/{bin,lib} -type f ! -name 'libstdc++.*' ! -name 'libgcc_s.*'
)
cat >"$kit/about.txt" <<TEXT
commit: $(git -C "$root" describe --always --dirty --abbrev=12 2>/dev/null || echo unknown)
needs: $(uname -m) Linux with glibc $(newest_glibc "$kit"/{bin,lib}/* "${kernels[@]}") or later
glibc $(newest_glibc "${without_runtime[@]}" "${kernels[@]}") will do if the system's libstdc++ is new enough
TEXT
install --mode=755 "$root/build_tools/kit_files/run.sh" "$kit/run"
install -D --mode=644 --target-directory="$kit/scripts" "$root"/build_tools/kit_files/{ggml,libraries,steps}.sh
cp "$root/docs/kit.md" "$kit/README.md"

tar --create --gzip --file - --directory "$stage" --owner=0 --group=0 --numeric-owner \
  --mode=go+rX --sort=name halyard-kit >"$partial"
bytes=$(stat --format=%s -- "$partial")
((bytes < most_bytes)) || fail "the kit would have $bytes bytes, and must have under $most_bytes"
mv -- "$partial" "$archive"
say "packed $bytes bytes; it $(grep '^needs' "$kit/about.txt" | tr -d :)"
echo "$archive"
