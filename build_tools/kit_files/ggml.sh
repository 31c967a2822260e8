# shellcheck shell=sh
# The kit's steps on the ggml backend, which run Debian's llama.cpp and ggml's own op tests.
#
# run.sh reads this file, and they share their variables.
# shellcheck disable=SC2034,SC2154

# with_ggml COMMAND...
with_ggml() {
  if [ ! -d "$kit/ggml" ]; then
    verdict=SKIP
    echo 'This kit was packed without the ggml backend.'
    return
  fi
  # The folder goes on a library path, which cannot hold every name that the kit's may have.
  [ -e "$work/ggml" ] || ln -s "$kit/ggml" "$work/ggml" || return
  "$@"
}

# ggml_program NAME ARGUMENT...: runs one of the host's programs, with its output in $work/ggml.log.
ggml_program() {
  path=$work/ggml/bin/$1
  shift
  limited "$step_deadline" env LD_LIBRARY_PATH="$library_path:$work/ggml" \
    LD_PRELOAD="${LD_PRELOAD-} libggml_flush_log.so" GGML_NO_BACKTRACE=1 \
    GGML_BACKEND_PATH="$work/ggml/backend.so" GGML_HALYARD_DEVICES="$device" \
    sh -c 'exec "$@"' sh "$path" "$@" >"$work/ggml.log" 2>&1
}

# Shows the errors and failed cases in the last program's output, and fails.
ggml_failed() {
  tr -d '\033' <"$work/ggml.log" | sed 's/\[[0-9;]*m//g' |
    grep -E 'halyard(-kit)?:|[Ee]rror[: ]|FAIL|GGML_A|^[0-9.]+ E ' | head -n 30
  return 1
}

# HALYARD0, with one more name for each comma between the URI's cards.
ggml_devices() {
  echo "${device%%\?*}" |
    awk -F , -v between="$1" '{ for (i = 0; i < NF; i++) printf "%sHALYARD%d", i ? between : "", i }'
}

# ggml_compare MODEL BATCH: compares the device's probabilities with those of the host's CPU backend.
ggml_compare() {
  expected=$work/${1##*/}.expected names=$(ggml_devices ,) batch=$2
  set -- llama-perplexity --model "$1" --ctx-size 128 --batch-size 128 --threads 2 --fit off \
    --flash-attn on --kl-divergence-base "$expected"
  if [ ! -s "$expected" ]; then
    ggml_program "$@" --device none --no-op-offload --chunks 2 --file "$kit/README.md" ||
      ggml_failed || return
  fi
  ggml_program "$@" --device "$names" --ubatch-size "$batch" --kl-divergence --verbosity 4 ||
    ggml_failed || return
  # The host looks the embeddings up, which is one split, and each card may have one more.
  awk -v names="$names" '
    /HALYARD0 +model buffer size/ { loaded = 1 }
    /graph.* splits = / { sub(/.* splits = /, ""); splits = $0 + 0 }
    /^Median +KLD/ { divergence = $3 }
    END {
      printf "%d splits, median KL divergence %s\n", splits, divergence
      exit !(loaded && splits >= 2 && splits <= split(names, each, ",") + 1 &&
             divergence ~ /^-?0\.[0-9]+$/ && divergence + 0 < 0.005)
    }' "$work/ggml.log" || fail_step "the device did not compute what the host's CPU backend does"
}

# Each model goes through a prompt at once, in small batches, and a token at a time.
run_ggml_models() {
  set +f
  set -- "$work"/ggml/models/tiny-*.gguf
  set -f
  for model; do
    for tokens in 128 8 1; do
      printf '%s in batches of %s: ' "${model##*/}" "$tokens"
      ggml_compare "$model" "$tokens"
    done
  done
  [ -z "$reason" ]
}

# Each op has a process of its own, so that a crash or a lost device spoils no other.
run_ggml_ops() {
  ggml_program test-backend-ops support -b HALYARD0 --output csv || ggml_failed || return
  ops=${ggml_ops:-$(sed -n 's/^"HALYARD0","\([^"]*\)",.*,"support","1",.*/\1/p' "$work/ggml.log" | sort -u)}
  [ -n "$ops" ] || fail_step 'the host found no device' || ggml_failed || return
  failed_ops='' all_passed=0
  for op in $ops; do
    ggml_program test-backend-ops test -b HALYARD0 -o "$op" -j "$(($(nproc) < 8 ? $(nproc) : 8))"
    outcome=$? passed=$(grep -c '^  [A-Z].*): .*OK' "$work/ggml.log")
    all_passed=$((all_passed + passed))
    echo "$op: $passed passed, $(grep -c '): .*FAIL' "$work/ggml.log") failed"
    [ "$outcome" -ne 0 ] || continue
    failed_ops="$failed_ops $op"
    ggml_failed
  done
  echo "In all, $all_passed cases passed."
  [ -z "$failed_ops" ] || reason="$reason; not passed:$failed_ops"
  [ "$all_passed" -gt 0 ] || fail_step 'the device took no case'
}

run_ggml_bench() {
  for size in 135m 1b; do
    model=$work/$size-q4_0.gguf
    [ -s "$model" ] || gzip -dc "$kit/ggml/models/$size-q4_0.gguf.gz" >"$model" || return
    ggml_program llama-bench --model "$model" --device "$(ggml_devices /)" -p 8,512 -n 128 -r 3 ||
      ggml_failed || return
    grep '^|' "$work/ggml.log"
    # The larger model takes eight times as long, which a software device has no time for.
    [ $((($(now) - started) * 10)) -lt $((step_deadline - started)) ] || break
  done
}
