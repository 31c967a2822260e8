# shellcheck shell=sh
# What the kit finds out about a machine, and what it runs on each device.
#
# run.sh reads this file, and they share their variables.
# shellcheck disable=SC2034,SC2154

describe_system() {
  cat "$kit/about.txt"
  echo "date: $(date -u +%Y-%m-%d)"
  echo "options: steps $steps; cases $cts_filter; scale $scale; total ${total:-none}"
  echo "kernel: $(uname -srm)"
  sed -n 's/^PRETTY_NAME=/system: /p' /etc/os-release | tr -d '"'
  getconf GNU_LIBC_VERSION
  sed -n '/^model name/{s/[^:]*/processor/p;q;}' /proc/cpuinfo
  echo "cores: $(nproc)"
  sed -n 's/^MemTotal: */memory: /p' /proc/meminfo
  echo "load: $(cut -d ' ' -f 1-3 /proc/loadavg)"
}

describe_drivers() {
  for module in amdgpu i915 nouveau nvidia xe; do
    [ -d "/sys/module/$module" ] || continue
    echo "kernel module: $module $(cat "/sys/module/$module/version" 2>/dev/null)"
  done
  [ ! -e /dev/kfd ] || [ -w /dev/kfd ] || echo '/dev/kfd: this user may not open it'
  sed 's/^/ROCm: /' "${ROCM_PATH:-/opt/rocm}/.info/version" 2>/dev/null
  # It is also installed on machines whose card it cannot reach, so its failure is only noted.
  if command -v nvidia-smi >/dev/null; then
    limited "$step_deadline" nvidia-smi --format=csv \
      --query-gpu=name,driver_version,compute_mode,memory.used,utilization.gpu || reason=''
  fi
  [ ! -e "$kit/bin/vulkan_versions" ] || program vulkan_versions
}

list_devices() {
  program halyard devices >"$work/devices"
  grep -v '^  pci address' "$work/devices"
  [ -z "$reason" ]
}

# Each device, and then the first two cards of each driver that has several.
found_uris() {
  awk '/^[a-z]*:\/\// { print uri = $1 }
       $1 == "kind" && $2 ~ /^(discrete|integrated)_gpu$/ {
         split(uri, part, "://")
         if (++cards[part[1]] == 1) first = uri
         else if (cards[part[1]] == 2) pairs = pairs first "," part[2] "\n"
       }
       END { printf "%s", pairs }' "$work/devices"
}

# Each suite has a process of its own, so that a crash, a hang or a lost device spoils no other.
run_cts() {
  program halyard-cts --device "$device" --gtest_list_tests --gtest_filter="$cts_filter" \
    >"$work/cases" || return
  awk '/^[^ ]*\.( |$)/ { suite = $1; printf "\n" }
       /^  / { printf "%s%s:", suite, $1 }
       END { printf "\n" }' "$work/cases" | grep . >"$work/suites" ||
    fail_step "no case matches $cts_filter" || return
  failed_suites=''
  while read -r cases; do
    suite_deadline=$(deadline_after 180)
    program_until $((suite_deadline < step_deadline ? suite_deadline : step_deadline)) \
      halyard-cts --device "$device" --gtest_color=no --gtest_filter="$cases" ||
      failed_suites="$failed_suites ${cases%%.*}"
  done <"$work/suites"
  [ -z "$failed_suites" ] || reason="$reason; not passed:$failed_suites"
}

# generate DEVICE MODEL FILE: writes the tokens that the sample generates to the file.
generate() {
  program halyard-llm --device "$1" --model "$2" --raw --prompt Halyard --max-tokens 24 --json \
    >"$work/answer" || return
  sed -n 's/.*,"tokens":\[\([0-9,]*\)\].*/\1/p' "$work/answer" >"$3"
  [ -s "$3" ] || fail_step 'the sample printed no tokens'
}

# run_llm NAME [OPTION of llm_random_model]...
run_llm() {
  model=$work/$1
  shift
  if [ ! -s "$model.tokens" ]; then
    program llm_random_model "$model" "$@" && generate cpu "$model" "$model.tokens" || return
  fi
  generate "$device" "$model" "$work/tokens" || return
  printf 'expected: %s\nactual:   %s\n' "$(cat "$model.tokens")" "$(cat "$work/tokens")"
  [ "$(cat "$model.tokens")" = "$(cat "$work/tokens")" ] ||
    fail_step "the tokens differ from the CPU's"
}

# cuBLAS comes with the CUDA toolkit, which a machine need not have.
run_cublas() {
  if [ ! -e "$kit/bin/halyard-cublas" ]; then
    verdict=SKIP
    echo 'This kit was packed without the sample.'
  elif LD_LIBRARY_PATH=$library_path LD_TRACE_LOADED_OBJECTS=1 "$kit/bin/halyard-cublas" |
    grep 'libcu.* not found'; then
    verdict=SKIP
  else
    program halyard-cublas "$device"
  fi
}

# The sample's kernel is for sm_90 and later.
run_tma() {
  if [ -e "$kit/bin/halyard-tma" ] && grep -q ptx-sm_90 "$work/devices"; then
    program halyard-tma "$device"
  else
    verdict=SKIP
  fi
}

# Runs what the cuda driver's switches affect: with all of them on, and then with each one off.
run_switches() {
  cases='Cluster*:CommandBuffer*:Cooperative*:InnerRef*:Overlap*:RecordedNative*'
  case $device in *\?*) uri="$device&" ;; *) uri="$device?" ;; esac
  for switch in overlap=1 overlap=0 signal_words=0 table_graphs=0 graph_uploads=0 copy_nodes=0 \
    native_capture=0; do
    echo "-- $switch"
    program halyard-cts --device "$uri$switch" --gtest_color=no --gtest_brief=1 \
      --gtest_filter="$cases"
    case $switch in overlap=* | signal_words=* | table_graphs=*)
      program halyard-bench --device "$uri$switch" --seconds 1 \
        --rows round_trip,record_submit,chain,replay,replay_rotating,overlapped
      ;;
    esac
  done
  [ -z "$reason" ]
}

test_device() {
  for step_name in $steps; do
    set -- "$device $step_name"
    case $step_name in
      cts) step "$1" 900 run_cts ;;
      unload) step "$1" 120 program halyard-cts-unload --device "$device" --gtest_color=no ;;
      llm-tiny) step "$1" 60 run_llm tiny ;;
      bench) step "$1" 180 program halyard-bench --device "$device" ;;
      cublas) case $device in cuda*) step "$1" 60 run_cublas ;; esac ;;
      switches) case $device in cuda*) step "$1" 300 run_switches ;; esac ;;
      tma) case $device in cuda*) step "$1" 60 run_tma ;; esac ;;
      llm-135m)
        step "$1" 300 run_llm 135m --layers 30 --hidden-size 576 --intermediate-size 1536 \
          --heads 9 --kv-heads 3 --head-size 64 --vocabulary-size 49152 --context-length 8192 --tied
        ;;
      ggml-models) step "$1" 600 with_ggml run_ggml_models ;;
      ggml-ops) step "$1" 1800 with_ggml run_ggml_ops ;;
      ggml-bench) step "$1" 300 with_ggml run_ggml_bench ;;
    esac
  done
}
