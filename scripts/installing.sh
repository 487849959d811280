# shellcheck shell=bash
# What the install scripts share.

tools="${OFFLANE_TOOLS:-$HOME/.cache/offlane-tools}"

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_system_packages() {
  local package missing=()
  for package; do
    dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} = 0 ] && return
  as_root apt-get -qq update
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "${missing[@]}"
}

# conda NAME FILE SPEC: makes the conda-forge environment NAME, unless it already holds FILE.
conda() {
  [ -e "$tools/$1/$2" ] || micromamba create --quiet --yes --prefix "$tools/$1" --channel conda-forge "$3"
}
