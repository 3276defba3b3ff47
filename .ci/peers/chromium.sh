# shellcheck shell=bash
# Debian's Chromium, unless there is one already. It needs too many libraries to be
# unpacked here, so it is installed on the machine, which takes root.
if ! command -v "${WIDEROW_CHROMIUM:-chromium}" >/dev/null; then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get -qq update
  "${as_root[@]}" apt-get -qq install --yes --no-install-recommends chromium fonts-wqy-microhei >/dev/null
fi
