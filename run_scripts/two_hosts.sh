#!/usr/bin/env bash
# Trains PPO2 across two "hosts" on this machine, stops it, resumes it, and compares the policy with an unbroken run's.
# Each host has its own network namespace, name, shared memory and log folder. Needs Linux, root and iproute2.
#
#   run_scripts/two_hosts.sh [mpich|openmpi]     (openmpi is Debian's: apt install openmpi-bin)
set -euo pipefail
SELF="$(realpath "${BASH_SOURCE[0]}")"
HOSTS=(198.18.0.1 198.18.0.2)

# `two_hosts.sh ADDRESS COMMAND...` is what mpirun uses in place of ssh.
if [ -n "${TWO_HOSTS:-}" ]; then
  host="$1" && shift
  exec ip netns exec "${TWO_HOSTS##*/}-$host" unshare --mount --uts --ipc bash -ec '
    hostname "$0"
    mount -t tmpfs tmpfs /dev/shm
    mount --bind "$TWO_HOSTS/$0" "$TWO_HOSTS/disk"
    cd "$TWO_HOSTS/disk"
    eval "exec env $1"' "$host" "$*"
fi

case "${1:-mpich}" in
  mpich)
    export UCX_TLS=tcp,self FI_PROVIDER=tcp
    MPIRUN=(mpirun -launcher rsh -launcher-exec "$SELF" -iface wire -hosts "${HOSTS[0]},${HOSTS[1]}") ;;
  openmpi)
    export MPI4PY_LIBMPI=libmpi.so.40
    MPIRUN=(mpirun.openmpi --allow-run-as-root --mca plm_rsh_agent "$SELF" --mca pml ob1 --mca btl tcp,self
            --bind-to none --host "${HOSTS[0]},${HOSTS[1]}") ;;
  *) echo "Give mpich or openmpi." >&2 && exit 2 ;;
esac
[ "$(id -u)" = 0 ] || { echo "Making network namespaces needs root." >&2 && exit 2; }
if [ -z "${VIRTUAL_ENV:-}" ]; then
  source "$(dirname "$SELF")/environment.sh"
  use_environment
fi

TWO_HOSTS="$(mktemp -d -t two-hosts-XXXXXX)" && export TWO_HOSTS
NAME="${TWO_HOSTS##*/}" FIRST="$TWO_HOSTS/${HOSTS[0]}" SECOND="$TWO_HOSTS/${HOSTS[1]}"
remove_hosts() {
  for host in "${HOSTS[@]}"; do
    ip netns pids "$NAME-$host" | xargs -r kill -KILL || true
    ip netns delete "$NAME-$host" || true
  done
}
trap remove_hosts EXIT
mkdir "$TWO_HOSTS/disk" "$FIRST" "$SECOND"
for host in "${HOSTS[@]}"; do ip netns add "$NAME-$host"; done
ip -n "$NAME-${HOSTS[0]}" link add wire type veth peer name wire netns "$NAME-${HOSTS[1]}"
for host in "${HOSTS[@]}"; do
  ip -n "$NAME-$host" address add "$host/30" dev wire
  for link in lo wire; do ip -n "$NAME-$host" link set "$link" up; done
done
for host in "${HOSTS[@]}"; do # The kernel takes up to a second to report the link, and MPICH skips one that is down.
  until ip -n "$NAME-$host" link show wire | grep "state UP" > /dev/null; do sleep 0.05; done
done
echo "The hosts' disks and the runs' output are in $TWO_HOSTS"

start() { # NAME FLAGS...
  "$SELF" "${HOSTS[0]}" "$(printf '%q ' "${MPIRUN[@]}" -np 2 "$(command -v python)" -m baselines_repro.run \
    --env Hopper-v4 --num_timesteps 20480 --seed 0 --log_path "$@")" >> "$TWO_HOSTS/$1.txt" < /dev/null &
}
wait_for() { until [ -s "$1" ]; do kill -0 $! && sleep 0.05 || exit 1; done; }

start unbroken && wait $!
ip netns exec "$NAME-${HOSTS[0]}" awk '{ sum += $1 } END { print sum " bytes crossed the wire in an unbroken run." }' \
  /sys/class/net/wire/statistics/{r,t}x_bytes

start resumed --resume
wait_for "$FIRST/resumed/progress.csv" && kill -USR1 $!
wait_for "$FIRST/resumed/checkpoint.zip" && kill -TERM $!
wait $! || true
rm -r "$SECOND/resumed" # As if the job came back on another machine.
start resumed --resume && wait $!
grep "Resuming after" "$TWO_HOSTS/resumed.txt"
cmp "$FIRST"/{unbroken,resumed}/policy.zip
diff <(tail -n +2 "$SECOND/unbroken/1.0.monitor.csv" | cut -d, -f1,2) <(tail -n +2 "$SECOND/resumed/1.0.monitor.csv" | cut -d, -f1,2)

rm -r "$SECOND/resumed"
start onward --load_path resumed/policy.zip --num_timesteps 2048 && wait $!
[ -z "$(find "$SECOND" -name '*.zip')" ]
echo "The resumed run equals the unbroken one, and the second host never held a policy."
