#!/bin/sh
# The hardware kit's command: runs Halyard's tests on this machine and writes a report.
#
# Functions are called through `step` and `trap`, which ShellCheck cannot follow.
# shellcheck disable=SC2317
set -u
export LC_ALL=C

all_steps='cts unload llm-tiny bench switches cublas tma llm-135m ggml-models ggml-ops ggml-bench'
newline='
'

usage() {
  cat <<TEXT
Tests Halyard on this machine's devices, and writes a report to send with a bug.

Usage: run [OPTION]...
  --device URI         test this device; may be repeated (all, and two cards together)
  --steps A,B          any of these (all):
                       $all_steps
  --cts-filter FILTER  the cases of the step cts, as for --gtest_filter (*)
  --ggml-ops A,B       the ops of the step ggml-ops, such as MUL_MAT (all)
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
  devices='' steps=$all_steps cts_filter='*' ggml_ops='' scale=1 total='' bundled=''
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
      --ggml-ops)
        require_match "$option" "$value" '[A-Z0-9_]+(,[A-Z0-9_]+)*' "ggml's names of ops, with commas"
        ggml_ops=$(echo "$value" | tr , ' ')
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
# shellcheck source=build_tools/kit_files/libraries.sh
. "$kit/scripts/libraries.sh"
# shellcheck source=build_tools/kit_files/steps.sh
. "$kit/scripts/steps.sh"
# shellcheck source=build_tools/kit_files/ggml.sh
. "$kit/scripts/ggml.sh"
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
