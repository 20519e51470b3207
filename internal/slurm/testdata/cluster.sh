#!/usr/bin/env bash
# Runs a command with a Slurm cluster of one node, and then stops the cluster:
#
#   cluster.sh bash
#
# It needs Debian's slurmctld, slurmd, slurm-client and munge. The daemons listen on
# loopback only, keep everything in a temporary folder, and read nothing from /etc.
# The node has the partitions main and gpu, and two GPUs that are only names.
set -euo pipefail
PATH=$PATH:/usr/sbin
test $# -gt 0 || { echo "usage: $0 COMMAND..." >&2; exit 2; }
for tool in munged mungekey slurmctld slurmd sbatch; do
	command -v $tool >/dev/null || { echo "$tool is missing: install slurmctld, slurmd, slurm-client and munge" >&2; exit 2; }
done

# A socket's path must be short, so this is not in TMPDIR.
home=$(mktemp -d /tmp/slurm.XXXXXX)
export SLURM_CONF=$home/slurm.conf AUTOTUNE_TEST_CLUSTER=1
# Settings for a real cluster must not lead the commands there.
unset SLURM_CLUSTERS "${!SBATCH_@}" "${!SCANCEL_@}" "${!SQUEUE_@}" "${!SINFO_@}"
daemons=()

# await gives a condition half a minute.
await() {
	for _ in $(seq 300); do
		"$@" && return
		sleep 0.1
	done
	return 1
}
is_up() { test "$(sinfo --noheader --partition main --format %t 2>/dev/null)" = idle; }
is_empty() { test -z "$(squeue --noheader 2>/dev/null)"; }

stop() {
	if test -n "${started:-}"; then
		scancel --user "$(id -un)" && await is_empty || true
	fi
	test ${#daemons[@]} -eq 0 || kill "${daemons[@]}" 2>/dev/null || true
	wait
	rm -rf "$home"
}
trap stop EXIT
trap 'exit 130' INT TERM

# free_port reads the kernel's table, and stays below the ports that it hands out.
free_port() {
	local port
	while port=$(($1 + RANDOM % 5000)); grep -qs ":$(printf %04X $port) " /proc/net/tcp /proc/net/tcp6; do :; done
	echo $port
}

mkdir "$home/state" "$home/spool"
printf 'Name=gpu File=%s\n' /dev/null /dev/zero >"$home/gres.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$(free_port 20000)
SlurmdPort=$(free_port 25000)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/munge
AuthInfo=socket=$home/munge.socket,cred_expire=5
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=4000 Gres=gpu:2
PartitionName=main Nodes=node Default=YES
PartitionName=gpu Nodes=node
CONF

start() {
	"$@" </dev/null >"$home/$1.log" 2>&1 &
	daemons+=($!)
}
mungekey --create --keyfile "$home/munge.key"
start munged --foreground --force --key-file "$home/munge.key" --socket "$home/munge.socket" \
	--pid-file "$home/munged.pid" --seed-file "$home/munged.seed"
await test -S "$home/munge.socket"
start slurmctld -D
start slurmd -D -N node
await is_up || { tail -n 20 "$home"/*.log >&2; echo "The cluster did not start." >&2; exit 1; }
started=yes
"$@"
