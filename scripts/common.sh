# shellcheck shell=bash
# What the other scripts share. They source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# first_known NAME[|NAME...]: the first that apt has, or else the last.
first_known() {
  local names=$1
  while [[ $names == *'|'* ]] && ! apt-cache show "${names%%|*}" >/dev/null 2>&1; do
    names=${names#*|}
  done
  echo "${names%%|*}"
}

# packages_for STEP...: their names in packages.txt, one a line.
packages_for() {
  local step names
  for step in "$@"; do
    awk -v step="$step" '$1 == step { for (i = 2; i <= NF; i++) print $i }' "$root/scripts/packages.txt"
  done | sort -u | while read -r names; do first_known "$names"; done
}

# install_packages STEP...: installs those that are missing.
install_packages() {
  local wanted missing=() package as_root=()
  mapfile -t wanted < <(packages_for "$@")
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed for you. If the build fails," >&2
    echo "install your distribution's equivalents of: ${wanted[*]}" >&2
    return
  fi
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      exit 2
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  # One unreachable source need not stop us: the install says whether it mattered.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
}

# unpack_packages FOLDER STEP: their files, with nothing installed or started, unless FOLDER is there.
unpack_packages() {
  [[ -d $1/usr ]] && return
  local wanted package
  mapfile -t wanted < <(packages_for "$2")
  mkdir -p "$1"
  if ! (cd "$1" && apt-get -qq download "${wanted[@]}" >&2); then
    echo "What needs ${wanted[*]} will be skipped: apt cannot download it." >&2
    return
  fi
  for package in "$1"/*.deb; do dpkg-deb --extract "$package" "$1" && rm "$package"; done
}

# install_from_conda FOLDER PROGRAM PACKAGE...: from conda-forge, unless FOLDER has the program.
install_from_conda() {
  [[ -x $1/bin/$2 ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "What needs conda-forge's $2 will be skipped: to install it takes micromamba." >&2
    return
  fi
  micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:3}" >&2
}

# install_for_python FOLDER PROGRAM PACKAGE...: as install_from_conda, for the distribution's Python.
install_for_python() {
  local python
  python=$(/usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
  install_from_conda "$@" "python=$python"
}

# install_cocotb FOLDER: Debian has none.
install_cocotb() {
  install_for_python "$1" cocotb-config 'cocotb=2.*'
}

# configure FOLDER CMAKE_OPTION...: a new folder gets Ninja, and ccache if there is one.
configure() {
  local folder=$1 first_time=()
  shift
  if [[ ! -f $folder/CMakeCache.txt ]]; then
    command -v ninja >/dev/null && first_time+=(-GNinja)
    command -v ccache >/dev/null && first_time+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  fi
  cmake -S "$root" -B "$folder" --log-level=WARNING "${first_time[@]}" "$@" >&2
}

# build FOLDER TARGET...
build() {
  cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:2}"
}
