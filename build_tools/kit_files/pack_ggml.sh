#!/usr/bin/env bash
# pack_ggml.sh KIT BACKEND FLUSH_LOG HOST PYTHON: gives the kit's folder a ggml/ with the backend,
# random models, and only those files of Debian's unpacked host that the steps load.
set -euo pipefail
# shellcheck source=build_tools/setup.sh
source "$(dirname "$0")/../setup.sh"

kit=$1 backend=$2 flush_log=$3 host=$4 python=$5
folder=$kit/ggml
libraries=usr/lib/$(uname -m)-linux-gnu
loader=$(cd "$host" && echo "$libraries"/ggml/backends*/ld.so)

mkdir --parents "$folder"/{bin,models} "$kit/licences/ggml-host"
strip --strip-unneeded -o "$folder/backend.so" "$backend"
cp "$flush_log" "$folder/libggml_flush_log.so"
cp "$root/build_tools/debian_launcher.sh" "$folder/launcher"
files=()
for program in llama-bench llama-perplexity test-backend-ops; do
  ln --symbolic ../launcher "$folder/bin/$program"
  files+=("usr/bin/$program")
done

cd "$host"
# The CPU backend is only the reference, so one for AVX2 and one for any processor are enough.
mapfile -t -O "${#files[@]}" files < <(
  find "${loader%/*}" -regex '.*/libggml-cpu\(-haswell\|-x64\|-armv8\.0.*\)?\.so'
)
mapfile -t files < <(
  for file in "${files[@]}"; do
    echo "$file"
    "$loader" --library-path "$libraries:$libraries/llama" --list "$file" |
      grep -oP ' => \Kusr/\S+(?<!/ld\.so)(?= )'
  done | sort --unique
)
# A vendor's driver may ask for these parts of the C library, which must be of the same release.
files+=("$libraries"/lib{dl.so.2,pthread.so.0,resolv.so.2,rt.so.1,util.so.1})
cp --dereference --parents "$loader" "${files[@]}" "$folder"
while read -r package; do
  cp "usr/share/doc/${package##*/}/copyright" "$kit/licences/ggml-host/${package##*/}"
done < <(grep --files-with-matches -xF "$(printf './%s\n' "${files[@]}")" contents/*)

cd "$folder/models"
PYTHONPATH=$root/integrations/ggml/tools "$python" -B - <<'PYTHON'
from pathlib import Path
from random_model import ARCHITECTURES, write

for name in ARCHITECTURES:
    write(name, Path(f"tiny-{name}-q4_0.gguf"), "q4_0")
write("llama", Path("tiny-llama-f16.gguf"))
for size in "135m", "1b":
    write("llama", Path(f"{size}-q4_0.gguf"), "q4_0", size)
PYTHON
"$host/bin/llama-quantize" tiny-llama-{f16,q4_k_m}.gguf q4_k_m &>/dev/null
# The weights repeat, so these shrink a hundredfold, and again when the whole kit is compressed.
gzip --no-name {135m,1b}-q4_0.gguf
