#!/bin/sh
# Makes the files that docker-compose.yml needs and git ignores. What exists is left as it is.
set -eu
cd "$(dirname "$0")"
mkdir -p secrets
umask 077
[ -e worker.env ] || cp ../worker.env.example worker.env

touch ../../.env
for name in POSTGRES_PASSWORD MATINS_TOKEN MATINS_WEBHOOK_SECRET; do
  grep -q "^$name=." ../../.env || printf '\n%s=%s\n' "$name" "$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >>../../.env
done
echo 'Passwords are in .env. Put the keys of your agents in deploy/compose/worker.env.'
