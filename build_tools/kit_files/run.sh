#!/bin/sh
# The hardware kit's one script: runs Halyard's tests on this machine and writes a report.
#
# Functions are called through `step` and `trap`, which ShellCheck cannot follow.
# shellcheck disable=SC2317
set -u
export LC_ALL=C

all_steps='cts unload llm-tiny bench cublas llm-135m'
newline='
'

usage() {
  cat <<TEXT
Tests Halyard on this machine's devices, and writes a report to send with a bug.

Usage: run [OPTION]...
  --device URI         test this device; may be repeated (all, and two cards together)
  --steps A,B          any of: $all_steps (all)
  --cts-filter FILTER  the cases of the step cts, as for --gtest_filter (*)
  --scale FACTOR       multiplies each step's time limit (1)
  --total SECONDS      a time limit for the whole run (none)
  --report FILE        where to write the report (halyard-report.txt)
  --bundled            use the kit's libraries even where the system has its own

Example: ./run --device cuda://0 --steps cts,bench --total 570
The exit status is 0 if no step failed, 1 if one did, and 2 for wrong usage.
TEXT
}

# die STATUS MESSAGE
die() {
  printf 'halyard-kit: %s\n' "$2" >&2
  exit "$1"
}

# require_match OPTION VALUE PATTERN MEANING
require_match() {
  printf '%s\n' "$2" | tr '\n' ' ' | grep -Eq "^($3) \$" || die 2 "$1 takes $4, not '$2'"
}

parse_options() {
  devices='' steps=$all_steps cts_filter='*' scale=1 total='' bundled=''
  report=halyard-report.txt
  while [ $# -gt 0 ]; do
    option=${1%%=*}
    case $1 in
      -h | --help) usage && exit 0 ;;
      --bundled) bundled=yes && shift && continue ;;
      *=*) value=${1#*=} && shift ;;
      *) value=${2-} && shift $(($# > 1 ? 2 : 1)) ;;
    esac
    case $option in
      --device)
        require_match "$option" "$value" '[^ ]+' 'a URI'
        devices="$devices $value"
        ;;
      --steps)
        name="($(echo "$all_steps" | tr ' ' '|'))"
        require_match "$option" "$value" "$name(,$name)*" "some of $all_steps, with commas"
        steps=$(echo "$value" | tr , ' ')
        ;;
      --cts-filter)
        require_match "$option" "$value" '[^ ]+' 'a filter'
        cts_filter=$value
        ;;
      --scale)
        require_match "$option" "$value" '[1-9][0-9]{0,3}(\.[0-9]+)?|0?\.0*[1-9][0-9]*' \
          'a number above 0 and below 10000'
        scale=$value
        ;;
      --total)
        require_match "$option" "$value" '[1-9][0-9]{0,8}' 'a whole number of seconds'
        total=$value
        ;;
      --report)
        require_match "$option" "$value" '.+' 'a file'
        report=$value
        ;;
      *) die 2 "unknown option '$option' (see --help)" ;;
    esac
  done
}

now() {
  date +%s
}

# The time at which a limit of this many unscaled seconds runs out.
deadline_after() {
  echo $(($(now) + $(awk "BEGIN { print int($1 * $scale) + 1 }")))
}

# Appends standard input to the report, without what would tell whose machine this is.
record() {
  KIT=$kit WORK=$work awk '
    function hide(text, label,    done, at) {
      if (length(text) < 2) return
      while ((at = index($0, text)) > 0) {
        done = done substr($0, 1, at - 1) label
        $0 = substr($0, at + length(text))
      }
      $0 = done $0
    }
    { hide(ENVIRON["WORK"], "<tmp>"); hide(ENVIRON["KIT"], "<kit>"); hide(ENVIRON["HOME"], "~") }
    { print }' |
    sed -E 's/[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}/<uuid>/g' >>"$report" ||
    die 1 "cannot write $report"
}

# Keeps the first reason that the current step is given, and fails.
fail_step() {
  reason=${reason:-$1}
  return 1
}

# limited DEADLINE COMMAND...: runs the command, and stops it and its children when time is up.
limited() {
  end=$(($1 < run_deadline ? $1 : run_deadline))
  shift
  seconds=$((end - $(now)))
  [ "$seconds" -gt 0 ] || fail_step 'timed out' || return
  # In the background, because the shell handles no signal while it waits for the foreground.
  timeout -k 3 "$seconds" "$@" </dev/null &
  child=$!
  wait "$child"
  status=$?
  child=''
  if [ "$status" -eq 0 ]; then
    return
  elif [ "$status" -ge 124 ] && [ "$(now)" -ge "$end" ]; then
    problem='timed out'
  elif [ "$status" -gt 128 ]; then
    problem="signal $((status - 128))"
  else
    problem="exit status $status"
  fi
  echo "halyard-kit: $problem" >&2
  fail_step "$problem"
}

# program_until DEADLINE NAME ARGUMENT...: runs one of the kit's programs.
program_until() {
  deadline=$1 path=$kit/bin/$2
  shift 2
  # Through a shell, as env would take a path that holds `=` for a variable.
  limited "$deadline" env LD_LIBRARY_PATH="$library_path" sh -c 'exec "$@"' sh "$path" "$@"
}

program() {
  program_until "$step_deadline" "$@"
}

# step TITLE SECONDS COMMAND...
step() {
  title=$1 reason='' verdict=PASS started=$(now) step_deadline=$(deadline_after "$2")
  shift 2
  : >"$work/output"
  if [ "$started" -ge "$run_deadline" ]; then
    reason='not run: --total was spent'
  else
    "$@" >>"$work/output" 2>&1 || fail_step failed
  fi
  finish_step
}

finish_step() {
  [ -z "$reason" ] || verdict=FAIL failures=$((failures + 1))
  line="$verdict  $title ($(($(now) - started)) s)${reason:+: $reason}"
  title=''
  printf '\n==== %s\n' "$line" | cat - "$work/output" | record
  printf '%s\n' "$line" >>"$work/summary"
  printf '%s\n' "$line" >&3
}

use_library() {
  [ -f "$kit/lib/$1" ] && [ ! -e "$work/lib/$1" ] && ln -s "$kit/lib/$1" "$work/lib/$1"
}

# What the dynamic loader would lack to start the programs that every machine can run.
missing_from_programs() {
  for path in "$kit"/bin/*; do
    case $path in *.so | */halyard-cublas) continue ;; esac
    LD_LIBRARY_PATH=$library_path LD_TRACE_LOADED_OBJECTS=1 LD_WARN=1 LD_BIND_NOW=1 "$path" 2>&1 ||
      echo "${path##*/} cannot be started"
  done | grep -E 'not found|undefined symbol|cannot be started' | sort -u
}

# A process has one library of each name, which a vendor's driver must share, and an older libstdc++
# or zstd than the system's would keep the driver from loading. So the kit's copy serves only where
# the system's is absent or too old, or where no driver uses the library.
choose_libraries() {
  for path in "$kit"/lib/*; do
    case $bundled:${path##*/} in
      yes:* | :libabsl_* | :libboost_* | :libhalyard.* | :libhwy.*) use_library "${path##*/}" ;;
    esac
  done
  added=yes
  while [ -n "$added" ]; do
    added=''
    missing=$(missing_from_programs)
    for name in $(printf '%s\n' "$missing" |
      sed -n -e 's/ => not found//p' -e 's|.*/\([^/]*\): version .* not found.*|\1|p'); do
      use_library "$name" && added=yes
    done
  done
  echo 'From the kit:'
  (cd "$work/lib" && echo ./*) | sed 's|\./||g' | fold -s -w 100
  [ -n "$missing" ] || return 0
  printf '%s\n' "$missing"
  fail_step "the kit $(sed -n 's/^needs:/needs/p' "$kit/about.txt"); with that, try --bundled"
}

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

test_device() {
  for step_name in $steps; do
    set -- "$device $step_name"
    case $step_name in
      cts) step "$1" 900 run_cts ;;
      unload) step "$1" 120 program halyard-cts-unload --device "$device" --gtest_color=no ;;
      llm-tiny) step "$1" 60 run_llm tiny ;;
      bench) step "$1" 180 program halyard-bench --device "$device" ;;
      cublas) case $device in cuda*) step "$1" 60 run_cublas ;; esac ;;
      llm-135m)
        step "$1" 300 run_llm 135m --layers 30 --hidden-size 576 --intermediate-size 1536 \
          --heads 9 --kv-heads 3 --head-size 64 --vocabulary-size 49152 --context-length 8192 --tied
        ;;
    esac
  done
}

finish() {
  outcome="FAILED: $failures of the steps"
  [ "$failures" -gt 0 ] || outcome='PASSED: no step failed'
  {
    printf '\n==== Summary\n'
    grep '^[a-z]' "$work/devices"
    cat "$work/summary"
    echo "$outcome"
  } | record
  printf '%s. The report is in %s\n' "$outcome" "$report" >&3
  exit $((failures > 0))
}

interrupt() {
  trap '' HUP INT TERM
  if [ -n "$child" ]; then
    kill "$child"
    wait "$child"
  fi
  if [ -z "$title" ]; then
    title='the next step' started=$(now)
    : >"$work/output"
  fi
  reason=interrupted
  finish_step
  finish
}

parse_options "$@"
kit=$(dirname -- "$(readlink -f -- "$0")")
[ -f "$kit/about.txt" ] || die 1 'this script runs from an unpacked kit; see build_tools/kit'
work=$(mktemp -d) || exit 1
trap 'rm -rf -- "$work"' EXIT
case $work in
  *[:\;\$"$newline"]*) die 1 'a library path cannot hold the temporary folder; set TMPDIR' ;;
esac
true 2>/dev/null >"$report" || die 1 "cannot write $report; choose another file with --report"
mkdir "$work/lib" && : >"$work/devices" || exit 1
library_path=$work/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
run_deadline=$(($(now) + ${total:-999999999}))
failures=0 child='' title=''
exec 3>&1 # For progress, while a step's output goes to a file.
trap interrupt HUP INT TERM

{
  echo '==== Halyard hardware report'
  describe_system 2>&1
} | record || exit 1
step libraries 60 choose_libraries
step drivers 60 describe_drivers
step devices 60 list_devices

[ -n "$devices" ] || devices=$(found_uris)
set -f # A URI may hold `?`.
for device in ${devices:-cpu}; do
  test_device
done
finish
