# shellcheck shell=bash
# What the scripts beside this file share: installing what is missing, and building. They leave
# standard output to the program that they run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/halyard
venv=$cache/venv

# Lets checkouts in different folders share compiled objects.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

build_packages=(
  ca-certificates ccache cmake g++ glslc ninja-build pkg-config python3 python3-venv
  libabsl-dev libboost-context-dev libcli11-dev libcurl4-openssl-dev libgmock-dev libgtest-dev
  libhwy-dev liblz4-dev libmd-dev libpcre2-dev librapidcheck-dev libspirv-cross-c-shared-dev
  libvulkan-dev libvulkan-volk-dev libzstd-dev mesa-vulkan-drivers nlohmann-json3-dev spirv-cross
  spirv-tools zlib1g-dev
  libamdhip64-dev libdrm-dev libelf-dev libhsa-runtime-dev libmsgpack-cxx-dev
)

say() {
  echo "halyard: $*" >&2
}

fail() {
  say "$*"
  exit 1
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$1" 2>/dev/null) == installed* ]]
}

apt_get() {
  local sudo=()
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "installing packages needs root or sudo"
    sudo=(sudo)
  fi
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes "$@" >&2
}

refresh_package_lists() {
  [[ -z ${lists_are_fresh:-} ]] || return 0
  say "updating the package lists"
  # One unreachable source of the user's need not stop the others from serving.
  apt_get update || say "some package lists could not be updated"
  lists_are_fresh=1
}

install_packages() {
  local package missing=()
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  refresh_package_lists
  say "installing ${missing[*]}"
  apt_get install --no-install-recommends "${missing[@]}"
}

# Sets `llvm` to the version to use: 22, or else the newest that the distribution has.
choose_llvm() {
  llvm=22
  is_installed "clang-$llvm" && return
  [[ -n $(apt-cache pkgnames clang-tidy-) ]] || refresh_package_lists
  for llvm in 22 21 20 19; do
    [[ $(apt-cache policy "clang-$llvm") == *Candidate:\ [0-9]* ]] && return
  done
  fail "the distribution has no clang 19 or later"
}

# Installs a requirements file into the project's own Python environment.
install_requirements() {
  local stamp=$venv/${1##*/}
  cmp --silent "$1" "$stamp" && return
  say "installing $(grep -v '^#' "$1" | xargs) into $venv"
  "$venv/bin/python" -m pip install --quiet --requirement "$1" >&2
  cp "$1" "$stamp"
}

install_build_tools() {
  command -v apt-get >/dev/null ||
    fail "the set-up knows Debian and Ubuntu only; docs/building.md says how to build by hand"
  install_packages "${build_packages[@]}"
  choose_llvm
  install_packages "clang-$llvm" "lld-$llvm"
  if ! "$venv/bin/python" -m pip --version &>/dev/null; then
    /usr/bin/python3 -m venv --clear "$venv"
  fi
  cmake_options=(-DPython3_EXECUTABLE="$venv/bin/python")
  if ((llvm < 20)); then
    # Otherwise `auto` would choose a driver that the samples have no kernels for.
    say "the cuda driver is left out: its kernels need clang 20, and the distribution has $llvm"
    cmake_options+=(-DHALYARD_DRIVER_CUDA=OFF)
  elif [[ -z ${CUDA_HOME:-}${CUDA_PATH:-} && ! -e /usr/local/cuda/include/cuda.h ]]; then
    install_requirements "$root/build_tools/requirements-cuda.txt"
    CUDA_HOME=$(echo "$venv"/lib/python3*/site-packages/nvidia/cu13)
    export CUDA_HOME
  fi
}

# Puts conda-forge's ROCr and HIP where third_party/rocm.cmake looks for them. Only they and what
# they load are kept: the folder goes on the library path of tests, and the rest would replace the
# system's libcurl and the like.
install_rocm() {
  local version=6.3.3
  local rocm=$cache/rocm-$version work
  [[ ! -d $rocm ]] || return 0
  if ! command -v micromamba >/dev/null; then
    say "tests will run on the distribution's ROCm alone: ROCm $version needs micromamba"
    return
  fi
  say "installing ROCm $version from conda-forge into $rocm"
  work=$(mktemp --directory "$cache/rocm.XXXXXX")
  if micromamba create --yes --quiet --prefix "$work/all" --override-channels \
    --channel conda-forge "rocr-runtime=$version" "hip-runtime-amd=$version" >&2; then
    mkdir --parents "$work/kept/lib"
    (
      cd "$work/all/lib" || exit
      for library in libamdhip64.so.6 $(ldd ./libamdhip64.so.6 | awk '$2 == "=>" { print $1 }'); do
        [[ ! -e $library ]] || cp --dereference "$library" "$work/kept/lib"
      done
    )
    mv --no-target-directory "$work/kept" "$rocm"
  else
    say "tests will run on the distribution's ROCm alone: conda-forge did not serve ROCm $version"
  fi
  rm -rf "$work"
}

# Puts conda-forge's Abseil where third_party/other_abseil.cmake looks for it.
install_other_abseil() {
  local version=20260526
  local abseil=$cache/abseil-$version work
  [[ ! -d $abseil ]] || return 0
  if ! command -v micromamba >/dev/null; then
    say "the tests with a second Abseil are left out: it needs micromamba"
    return
  fi
  say "installing Abseil $version from conda-forge into $abseil"
  work=$(mktemp --directory "$cache/abseil.XXXXXX")
  if micromamba create --yes --quiet --prefix "$work/all" --override-channels \
    --channel conda-forge "libabseil=$version" >&2; then
    mv --no-target-directory "$work/all" "$abseil"
  else
    say "the tests with a second Abseil are left out: conda-forge did not serve $version"
  fi
  rm -rf "$work"
}

# build PRESET [TARGET...]
build() {
  local preset=$1
  shift
  (
    cd "$root" || exit
    export HALYARD_CLANG_SUFFIX=-$llvm
    cmake --preset "$preset" --log-level=WARNING --no-warn-unused-cli "${cmake_options[@]}" &&
      cmake --build --preset "$preset" --parallel "$(nproc)" --target "${@:-all}"
  ) >&2
}
