#!/bin/bash
# build_release.sh REPOSITORY COMMIT FOLDER: makes FOLDER/fpgacm from that commit, unless it is there.
set -euo pipefail
repository=$1 commit=$2 folder=$3

[[ -x $folder/fpgacm ]] && exit
mkdir -p "$folder/source"
git -C "$repository" archive "$commit" | tar -x -C "$folder/source"
cmake -S "$folder/source" -B "$folder/build" -GNinja -DCMAKE_BUILD_TYPE=None \
  -DFPGACM_BUILD_HOST=ON -DFPGACM_BUILD_TESTS=OFF
cmake --build "$folder/build" --target fpgacm --parallel "$(nproc)"
mv "$folder/build/fpgacm" "$folder/fpgacm"
rm -r "$folder/source" "$folder/build"
