#!/bin/sh
# claim-home FOLDER COMMAND...: runs COMMAND with the first MATINS_HOME under FOLDER that no other container is using.
# Containers cannot see each other's processes, so two must never share a home. A new one takes over a stopped one's.
set -eu
folder=$1
shift

number=1
while :; do
  # COMMAND inherits the descriptor, so the lock lasts as long as it does.
  exec 9>>"$folder/$number.lock"
  flock --nonblock --conflict-exit-code 75 9 && break
  [ $? -eq 75 ]
  number=$((number + 1))
done

export MATINS_HOME="$folder/$number"
[ -d "$MATINS_HOME" ] || mkdir -m 700 "$MATINS_HOME"
# For commands that `docker compose exec` starts, which do not inherit the variable.
ln -sfT "$MATINS_HOME" "$HOME/.matins"
exec "$@"
