#!/usr/bin/env bash
# Records the database of the current format from a real run: `make fixture`.
# Once a release has that format, its file must stay as it is.
set -euo pipefail
autotune=$(realpath "$1")
testdata=$(realpath "$(dirname "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$autotune" tune saxpy --set n=64 --trials 3 --device cpu --threads 1 --name example >/dev/null
"$autotune" track --device cpu --threads 1 --samples 8 --name tracked >/dev/null

query() { sqlite3 results/autotune.db "$1"; }
query "UPDATE runs SET host = 'example'"
format=$(query 'PRAGMA user_version')
{
	echo "-- A real run, as format $format stored it. Every later release must open it."
	echo "PRAGMA application_id = $(query 'PRAGMA application_id');"
	echo "PRAGMA user_version = $format;"
	query .dump
} >"$testdata/format$format.sql"
