#!/usr/bin/env bash
# Sets up the three Level Zero test beds on Debian 12. None needs a GPU. Steps already done are skipped.
#
#   system               Debian 12's loader (1.8) and Intel driver, and what builds our test driver
#   level-zero/stable    Debian 13's headers and loader
#   level-zero/current   sid's loader and Intel driver, and a copy of Node that uses sid's C library
#   pocl, spirv-tools    conda-forge's PoCL and SPIR-V linker, through which our test driver runs kernels
set -euo pipefail
# shellcheck source=scripts/installing.sh
. "$(dirname "$0")/installing.sh"

libraries=usr/lib/x86_64-linux-gnu

# The archive that this machine takes Debian from.
debian_mirror() {
  # shellcheck disable=SC2016 # apt expands this itself
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# unpack FOLDER SUITE PACKAGE...: unpacks packages of another release, with all that they depend on,
# using a private apt state so that the system is left as it is.
unpack() {
  local folder=$1 suite=$2 archive
  shift 2
  local apt="$folder/apt"
  [ -n "$(debian_mirror)" ] || as_root apt-get -qq update
  mkdir -p "$apt"/{lists/partial,cache/archives/partial,empty}
  : >"$apt/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) $suite main" >"$apt/sources.list"
  local options=(
    -qq -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/empty"
    -o "Dir::State::Lists=$apt/lists" -o "Dir::State::Status=$apt/status" -o "Dir::Cache=$apt/cache"
    -o "APT::Sandbox::User=$(id -un)"
  )
  apt-get "${options[@]}" --error-on=any update
  apt-get "${options[@]}" install -y --download-only --no-install-recommends "$@"
  for archive in "$apt"/cache/archives/*.deb; do dpkg-deb --extract "$archive" "$folder"; done
  rm -rf "$apt"
}

# Debian 13's libraries need a newer C library than the system's, so its loader gets a Node of its own too.
install_stable() {
  unpack "$1" trixie libze1 libze-dev
  copy_node "$1"
}

install_current() {
  unpack "$1" sid libze1 libze-dev libze-intel-gpu1 intel-ocloc libigc2 libigdfcl2
  copy_node "$1"
}

# A Node that runs on the folder's C library and looks for every other library there first.
copy_node() {
  cp "$(node --print process.execPath)" "$1/node"
  patchelf --set-interpreter "$1/$libraries/ld-linux-x86-64.so.2" "$1/node"
  patchelf --force-rpath --set-rpath "$1/$libraries" "$1/node"
  "$1/node" --eval ''
}

# once NAME: runs install_NAME in a clean level-zero/NAME, unless it was completed for this version of Node.
once() {
  local folder="$tools/level-zero/$1"
  [ "$(cat "$folder/complete" 2>/dev/null)" = "$(node --version)" ] && return
  echo "Installing the $1 Level Zero packages in $folder"
  rm -rf "$folder"
  mkdir -p "$folder"
  "install_$1" "$folder"
  node --version >"$folder/complete"
}

install_system_packages libze1 libze-dev intel-opencl-icd ocl-icd-opencl-dev spirv-headers g++ patchelf \
  debian-archive-keyring
once stable
conda pocl lib/libpocl.so.2 pocl-cpu=7.1
conda spirv-tools bin/spirv-link spirv-tools

# sid moves, so this step may fail through no fault of ours. It runs as a job because `set -e` has no
# effect inside a condition.
once current &
if ! wait $!; then
  rm -rf "$tools/level-zero/current"
  echo "WARNING: the current Intel driver could not be installed from sid. ITS TESTS WILL BE SKIPPED." >&2
fi
