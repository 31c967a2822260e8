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
  libhwy-dev liblz4-dev libmd-dev libpcre2-dev librapidcheck-dev
  libvulkan-dev libvulkan-volk-dev libzstd-dev mesa-vulkan-drivers nlohmann-json3-dev spirv-headers
  spirv-tools zlib1g-dev
  libamdhip64-dev libdrm-dev libhsa-runtime-dev libmsgpack-cxx-dev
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
  # Without its compiler a driver is left out, or `auto` would choose one that has no kernels.
  if ((llvm == 22)); then
    install_packages llvm-22-dev
  else
    say "the vulkan driver is left out: its kernels need LLVM 22, and the distribution has $llvm"
    cmake_options+=(-DHALYARD_DRIVER_VULKAN=OFF)
  fi
  if ((llvm < 20)); then
    say "the cuda driver is left out: its kernels need clang 20, and the distribution has $llvm"
    cmake_options+=(-DHALYARD_DRIVER_CUDA=OFF)
  elif [[ -z ${CUDA_HOME:-}${CUDA_PATH:-} && ! -e /usr/local/cuda/include/cuda.h ]]; then
    install_requirements "$root/build_tools/requirements-cuda.txt"
    CUDA_HOME=$(echo "$venv"/lib/python3*/site-packages/nvidia/cu13)
    export CUDA_HOME
  fi
}

# install_from_conda NAME PRUNE PACKAGE...
#
# Puts conda-forge's packages in the folder NAME of the cache, where third_party/ looks for them,
# after running the command PRUNE on their prefix. Without them, the tests that need them are left out.
install_from_conda() {
  local folder=$cache/$1 prune=$2 work
  shift 2
  [[ ! -d $folder ]] || return 0
  if ! command -v micromamba >/dev/null; then
    say "the tests on $* are left out, since fetching that needs micromamba"
    return
  fi
  say "installing $* from conda-forge into $folder"
  work=$(mktemp --directory "$folder.XXXXXX")
  if micromamba create --yes --quiet --prefix "$work/prefix" --override-channels \
    --channel conda-forge "$@" >&2; then
    "$prune" "$work/prefix"
    mv --no-target-directory "$work/prefix" "$folder"
  else
    say "the tests on $* are left out, since conda-forge did not serve that"
  fi
  rm -rf "$work"
}

# Leaves only HIP and what it loads in a prefix. The folder goes on the library path of tests, and
# the rest would replace the system's libcurl and the like.
keep_only_hip() {
  local all=$1.all/lib library
  mv "$1" "$1.all"
  mkdir --parents "$1/lib"
  for library in libamdhip64.so.6 $(ldd "$all/libamdhip64.so.6" | awk '$2 == "=>" { print $1 }'); do
    [[ ! -e $all/$library ]] || cp --dereference "$all/$library" "$1/lib"
  done
}

# The pinned host of the ggml backend, which has ggml 0.12.
install_llama_cpp() {
  install_from_conda llama.cpp-9222 true 'llama.cpp=9222=cpu*'
}

# What the gate needs beside the build's tools.
install_test_tools() {
  install_packages git python3-dev shellcheck vulkan-validationlayers \
    "clang-format-$llvm" "clang-tidy-$llvm" "clang-tools-$llvm" "libclang-rt-$llvm-dev" \
    "libomp-$llvm-dev" "llvm-$llvm"
  install_requirements "$root/build_tools/requirements-test.txt"
  install_from_conda rocm-6.3.3 keep_only_hip rocr-runtime=6.3.3 hip-runtime-amd=6.3.3
  install_from_conda shaderc-2026.3 true shaderc=2026.3 glslang=16.6.0 spirv-tools=2026.4
  install_from_conda lavapipe-26.2.3 true mesa-lavapipe=26.2.3 vulkan-validation-layers=1.4.341
  install_requirements "$root/build_tools/requirements-ggml.txt"
  install_llama_cpp
}

# NVIDIA's own libcuda, in which a test looks up the cuda driver's functions.
install_real_libcuda() {
  install_from_conda libcuda-595.45.04 true cuda-compat-impl=595.45.04
}

install_package_tools() {
  install_packages dpkg-dev file
  install_requirements "$root/build_tools/requirements-packages.txt"
  install_from_conda abseil-20260526 true libabseil=20260526
}

codename() {
  sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# unpack_suite FOLDER SUITE APT_COMMAND...
#
# Unpacks into FOLDER/root what the command downloads from another suite of the mirror that the
# machine uses, and installs nothing. apt verifies the packages, and keeps its state in FOLDER.
# FOLDER/root/contents lists each package's files.
unpack_suite() {
  local folder=$1 suite=$2 mirror package name
  shift 2
  refresh_package_lists
  # shellcheck disable=SC2016  # apt expands the name.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $(codename)" | sed -n 1p)
  mkdir --parents "$folder"/{archives/partial,lists/partial,parts}
  echo "deb $mirror $suite main" >"$folder/sources.list"
  local apt=(apt-get --quiet --quiet -o "APT::Sandbox::User=$(id --user --name)"
    -o "Dir::Cache=$folder" -o Dir::State::status=/dev/null -o "Dir::State::Lists=$folder/lists"
    -o "Dir::Etc::SourceList=$folder/sources.list" -o "Dir::Etc::SourceParts=$folder/parts")
  (cd "$folder/archives" && "${apt[@]}" update && "${apt[@]}" "$@") >&2 || return
  mkdir --parents "$folder/root/contents"
  for package in "$folder"/archives/*.deb; do
    name=${package##*/}
    dpkg-deb --vextract "$package" "$folder/root" >"$folder/root/contents/${name%%_*}" || return
  done
}

# Puts a current RADV, and the shim that stands for its card, where third_party/ looks for them.
install_radv() {
  local folder=$cache/radv work
  [[ ! -d $folder ]] || return 0
  say "unpacking RADV from the distribution's backports into $folder"
  work=$(mktemp --directory "$folder.XXXXXX")
  if unpack_suite "$work" "$(codename)-backports" download \
    mesa-vulkan-drivers mesa-drm-shim libdrm2 libdrm-amdgpu1; then
    # The folder goes on the library path, where the other drivers would replace the system's.
    find "$work/root" \( -name 'libVkLayer_*' -o -name 'libvulkan_*' ! -name '*_radeon.so' \) -delete
    mv --no-target-directory "$work/root" "$folder"
  else
    say "the tests on RADV are left out, since the backports did not serve it"
  fi
  rm -rf "$work"
}

# Gives Debian's unpacked ggml programs a bin/ whose entries start them on their own C library.
make_debian_launchers() {
  local top=$1 libraries backends program
  libraries=$top/usr/lib/$(uname -m)-linux-gnu
  backends=$(echo "$libraries"/ggml/backends*)
  cp "$libraries"/ld-linux*.so.* "$backends/ld.so"
  # ggml-vulkan then loads only where GGML_BACKEND_PATH names it.
  mv "$backends/libggml-vulkan.so" "$libraries/ggml"
  # The graphics stack comes with whisper.cpp's audio library, and would replace the system's.
  rm -rf "$libraries"/{libLLVM*,libgallium*,libdrm_*,libelf*,libz3*}
  mv "$top"/usr/libexec/*/ggml/test-backend-ops "$top/usr/bin"
  cp "$root/build_tools/debian_launcher.sh" "$top/launcher"
  mkdir --parents "$top/bin"
  for program in "$top"/usr/bin/{llama-*,whisper-*,test-backend-ops}; do
    ln --symbolic ../launcher "$top/bin/${program##*/}"
  done
}

# Puts the current llama.cpp and whisper.cpp, from Debian's unstable suite, where third_party/ looks
# for them. They are the second host of the ggml backend.
install_debian_ggml() {
  local folder=$cache/ggml-debian work
  [[ ! -d $folder ]] || return 0
  say "unpacking llama.cpp and whisper.cpp from Debian's unstable suite into $folder"
  work=$(mktemp --directory "$folder.XXXXXX")
  if unpack_suite "$work" sid install --download-only --no-install-recommends \
    llama.cpp-tools llama.cpp-tools-extra whisper.cpp-tools libggml-dev libggml0-backend-vulkan; then
    make_debian_launchers "$work/root"
    mv --no-target-directory "$work/root" "$folder"
  else
    say "what needs Debian's ggml is left out, since the mirror did not serve it"
  fi
  rm -rf "$work"
}

# configure PRESET [OPTION...]
configure() {
  HALYARD_CLANG_SUFFIX=-$llvm cmake -S "$root" --preset "$1" --log-level=WARNING \
    --no-warn-unused-cli "${cmake_options[@]}" "${@:2}" >&2
}

# compile FOLDER [TARGET...]
compile() {
  local folder=$1
  shift
  cmake --build "$root/$folder" --parallel "$(nproc)" --target "${@:-all}" >&2
}

# Builds the ggml backend for the host with this prefix, and sets `ggml_backend` to its file.
build_ggml_backend() {
  local release
  release=$(find "$1/lib" -name 'libggml-base.so.*.*' | grep -oP '\.so\.\K\d+\.\d+')
  configure default
  compile build "ggml-halyard-$release"
  # shellcheck disable=SC2034  # The caller reads it.
  ggml_backend=$root/build/lib/libggml-halyard-$release.so
}
