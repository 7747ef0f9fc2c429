#!/usr/bin/env bash
# Installs those of the named Debian or Ubuntu packages that are missing, through sudo unless run by
# root. On other systems it does nothing, and Meson names what is missing.
set -euo pipefail
command -v apt-get >/dev/null || exit 0

missing=()
for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
        missing+=("$package")
done
((${#missing[@]})) || exit 0

# Steps of CI run side by side, and apt fails rather than wait for its lock.
exec 9<"$0"
flock 9

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
