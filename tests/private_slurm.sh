#!/usr/bin/env bash
# Starts a one-node SLURM, runs a command beside it, and stops it. Needs root.
#
#   tests/private_slurm.sh fedbenefit run demo --profile slurm
#
# It has its own network, mounts and process ids. So it cannot reach a real cluster, a real
# /etc/slurm is hidden and never written, and no process outlives the command.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

if [[ ${1:-} != --inside ]]; then
    exec unshare --net --mount --pid --fork --kill-child --mount-proc bash "$0" --inside "$@"
fi
shift
if (($$ != 1)); then
    echo "Error: --inside is for this script's own use. Leave it out." >&2
    exit 2
fi

mount -t tmpfs -o mode=755 tmpfs /etc/slurm
state=/etc/slurm/state
mkdir -p $state/{controller,node}
unset "${!SLURM_@}"

ip link set lo up
# With 127.0.0.1 alone, getaddrinfo holds that there is no IPv4, and SLURM resolves nothing.
ip address add 127.0.0.2/8 dev lo

host=$(hostname -s)
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=private
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
KillWait=3
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=32000
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=other Nodes=ALL State=UP
PartitionName=urgent Nodes=ALL PriorityTier=2 State=UP
CONF

(umask 077 && head -c 128 /dev/urandom >$state/munge.key)
munged --force --key-file=$state/munge.key --socket=$state/munge.socket \
    --pid-file=$state/munge.pid --log-file=$state/munge.log --seed-file=$state/munge.seed
slurmctld
slurmd -N "$host"

until [[ $(sinfo --noheader --partition=main --format=%T 2>/dev/null) == idle ]]; do
    if ((SECONDS > 60)); then
        echo "Error: SLURM did not start." >&2
        tail -n 20 $state/*.log >&2
        exit 1
    fi
    sleep 0.2
done

# This shell is process 1 here. When it ends, the kernel ends the daemons and their jobs.
"$@" || exit
