#!/usr/bin/env bash
# Checks autotune on a GPU within eight minutes, going on past failures. It needs
# no Go and no network, and changes none of the card's settings.
set -u -o pipefail

usage="usage: run [--device cuda:N|cpu] [--out DIR] [--python PATH] [--suite builtin|graphs] [--workloads A,B] [--set NAME=V,...] [--trials N] [--seconds N]"
here=$(cd "$(dirname "$0")" && pwd)
device=cuda out=$here/results python=python3 suite=builtin workloads='' set='' trials=8 seconds=480
while (($#)); do
	case $1 in
	--device | --out | --python | --suite | --workloads | --set | --trials | --seconds)
		(($# > 1)) || { echo "$1 needs a value; $usage" >&2; exit 2; }
		printf -v "${1#--}" %s "$2"
		shift 2 ;;
	-h | --help) echo "$usage"; exit ;;
	*) echo "unknown option $1; $usage" >&2; exit 2 ;;
	esac
done
[[ $seconds =~ ^[1-9][0-9]*$ && $trials =~ ^[1-9][0-9]*$ ]] || { echo "--seconds and --trials take a whole number above 0" >&2; exit 2; }
case $suite in
builtin) graphs='' ;;
graphs) graphs=$here/graphs ;;
*) echo "--suite is builtin or graphs, not $suite" >&2; exit 2 ;;
esac
mkdir -p "$out/logs" || exit 2
autotune=("$here/autotune" --device "$device" --db "$out/autotune.db")
IFS=, read -ra names <<<"$workloads"
if [[ $graphs ]]; then
	mapfile -t known < <(basename -s .star "$graphs"/*.star)
else
	mapfile -t known < <("${autotune[@]}" list | awk 'NR > 1 { print $1 }')
fi
((${#names[@]})) || names=("${known[@]}")
for name in "${names[@]}"; do
	[[ " ${known[*]} " == *" $name "* ]] || { echo "the $suite suite has no workload $name; choose from: ${known[*]}" >&2; exit 2; }
done
summary=$out/steps.md
printf '\n| step | result |\n|---|---|\n' >"$summary"

note() { printf '| %s | %s |\n' "$1" "$2" >>"$summary"; }

# left PERCENT gives the seconds until that share of the time is gone.
left() { echo $((seconds * $1 / 100 - SECONDS)); }

# step NAME PERCENT COMMAND... runs a command until that share of the time is gone, and notes how it ended.
step() {
	local name=$1 start=$SECONDS limit status=0 log=logs/${1// /-}.log
	limit=$(left "$2")
	shift 2
	((limit > 0)) || { note "$name" "FAILED: no time was left"; return 1; }
	timeout --kill-after 3 "$limit" "$@" </dev/null 2>&1 | tee "$out/$log" || status=$?
	case $status in
	0) note "$name" "ok, in $((SECONDS - start)) s" ;;
	124 | 137) note "$name" "FAILED: out of time, see $log" ;;
	*) note "$name" "FAILED: status $status, see $log" ;;
	esac
	return $status
}

# "bash -c $sanitized TOOL COMMAND..." runs the command's workers under the tool, and fails unless it had nothing to say.
# shellcheck disable=SC2016
sanitized='logs=$(mktemp -d); trap "rm -r $logs" EXIT
AUTOTUNE_WORKER_PREFIX="compute-sanitizer --tool $0 --log-file $logs/%p" "$@" || exit
cat "$logs"/* && ! grep -qvE "COMPUTE-SANITIZER$|SUMMARY: 0 " "$logs"/*'

# verify LABEL PERCENT FLAGS [WRAPPER...] checks every workload. Nothing is timed, so
# several share the device. Without a C++ compiler, check leaves out its run on the CPU.
verify() {
	local label=$1 percent=$2 flags=$3 name locks
	shift 3
	for name in "${names[@]}"; do
		while (($(jobs -rp | wc -l) > $(nproc) / 3)); do wait -n; done
		locks=$(mktemp -d)
		{
			# shellcheck disable=SC2086
			step "$label $name" "$percent" env AUTOTUNE_LOCK_DIR="$locks" CXX=absent "$@" "${autotune[@]}" check "${graphs:+$graphs/}$name${graphs:+.star}" $flags >/dev/null
			rm -r "$locks"
		} &
	done
	wait
}

finish() {
	cat "$summary"
	echo
	if grep -q FAILED "$summary"; then
		echo "Some steps failed. Everything is in $out."
		exit 1
	fi
	echo "No step failed. Everything is in $out."
	exit 0
}

[[ $device != cpu ]] || echo "A rehearsal on the CPU: nothing below is a GPU measurement."
command -v nvidia-smi >/dev/null && timeout 10 nvidia-smi >"$out/logs/nvidia-smi.log" 2>&1
if ! step doctor 8 "${autotune[@]}" doctor; then
	note "all others" "not run: they need the device $device (--device cpu rehearses without a GPU)"
	finish
fi

bench=("$here/bench" -suite gpu -graphs "$graphs" -device "$device" -python "$python" -out "$out" -db "$out/autotune.db" -workloads "$workloads" -set "$set" -threads 0)

echo "Verifying sampled schedules and exports..."
(
	if [[ $device == cpu ]]; then
		verify verify 24 "--quick --samples 2"
	else
		verify verify 16 "--samples 6"
	fi
	PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
	if [[ $device == cpu ]] || ! command -v compute-sanitizer >/dev/null; then
		note compute-sanitizer "skipped: it needs a GPU, and to be on the path"
	else
		verify memcheck 22 "--quick --samples 3 --seed 1" bash -c "$sanitized" memcheck
		verify racecheck 28 "--quick --samples 2 --seed 2" bash -c "$sanitized" racecheck
	fi
) &
if "$python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("torch"))' 2>/dev/null; then
	step exports 28 env AUTOTUNE_PATIENCE=off "$python" "$here/exports/check.py" --device "$device" --out "$out/exports" >/dev/null &
	step torch.compile 28 "${bench[@]}" -precompile
else
	note exports "skipped: it needs a Python with PyTorch"
fi
wait

echo "Tuning at GPU sizes, and timing beside PyTorch..."
step bench 97 "${bench[@]}" -trials "$trials" -limit "$(left 95)s"
step report 99 "${autotune[@]}" report
finish
