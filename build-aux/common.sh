# shellcheck shell=bash
# Functions shared by the build scripts. They log to standard error, which keeps standard output for the program.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")

# PoCL takes many seconds to compile CLBlast, so all builds and checks share its kernel cache.
export POCL_CACHE_DIR=${POCL_CACHE_DIR:-$root/build/pocl-cache}

# install_debian_packages PACKAGE...: installs those that are missing.
install_debian_packages() {
  local package missing=() as_root=()

  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get. Install the equivalents of these Debian packages: $*" >&2
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '<${db:Status-Status}>' "$package" 2>/dev/null) == *"<installed>"* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq </dev/null >&2 || true # an unreachable source is not fatal
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}

# is_supported_compiler COMMAND: whether it is GCC 16 or Clang 22 or later, as meson.build requires.
is_supported_compiler() {
  printf '#if __GNUC__ < 16 && __clang_major__ < 22\n#error\n#endif\n' | "$1" -E -x c - &>/dev/null
}

# select_compiler: unless CC is set or cc is supported, exports CC. Debian 12 has no GCC 16, but it has Clang 22.
select_compiler() {
  [[ -z ${CC:-} ]] && ! is_supported_compiler cc || return 0
  if is_supported_compiler gcc-16; then
    export CC=gcc-16
  else
    install_debian_packages clang-22 libclang-rt-22-dev && export CC=clang-22
  fi
}

# install_packages SECTION: installs what is missing from build-aux/packages, up to the end of SECTION, and
# selects a supported compiler.
install_packages() {
  local packages
  mapfile -t packages < <(awk -v last="[$1]" '/^\[/ { if (done) exit; done = $0 == last; next } /^[^#]/' \
    "$root/build-aux/packages")
  install_debian_packages "${packages[@]}" && select_compiler
}

# setup_build_directory DIRECTORY [-DOPTION=VALUE]...: creates a build directory, or reconfigures an existing one.
setup_build_directory() {
  local directory=$1
  shift
  # Meson keeps the language standard and the compiler of the first setup, so a C11 build directory cannot be reused.
  if grep -qse '-std=c11' "$directory/compile_commands.json"; then
    rm -rf "$directory"/{build.ninja,compile_commands.json,meson-private}
  fi
  if [[ ! -f $directory/build.ninja ]]; then
    meson setup "$@" "$directory" "$root" >&2
  elif (($#)); then
    meson configure "$@" "$directory" >&2
  fi
}

# setup_check_build_directory DIRECTORY [-DOPTION=VALUE]...: the same, with only enough debug information for stack
# traces, and with gold if it is installed, which links a test in a quarter of the time.
setup_check_build_directory() {
  local linker=
  command -v ld.gold >/dev/null && linker=-fuse-ld=gold
  setup_build_directory "$@" -Ddebug=false -Dc_args=-g1 "-Dc_link_args=$linker"
}

# build_product DIRECTORY: builds all default targets except the tests.
build_product() {
  local targets
  ninja -C "$1" build.ninja >/dev/null
  mapfile -t targets < <(ninja -C "$1" -t query all | sed -n '/outputs:/q; /^    tests\//d; /-prereq$/d; s/^    //p')
  ninja -C "$1" "${targets[@]}" >&2
}
