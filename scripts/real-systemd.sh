#!/usr/bin/env bash
# Runs the service under a real `systemd --user` of its own: install, readiness, a restart after a
# kill, an upgrade, and uninstall.
#
#   scripts/real-systemd.sh
#
# The manager gets a new cgroup below this shell's, so that must be writable. As an ordinary user,
# start the script with `systemd-run --user --scope -p Delegate=yes`. scripts/lib.sh says what else
# it needs and how it is isolated.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

provide() { link_program systemctl "$1/bin/systemctl"; }

# The manager sees its cgroup as the root, and a /run in which systemd seems to have booted.
start_manager() {
    cgroup=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)
    cgroup+=$(sed -n 's/^0:://p' /proc/self/cgroup)/stillroom-$$
    mkdir "$cgroup"
    export XDG_RUNTIME_DIR=$HOME/run
    mkdir -m 700 "$XDG_RUNTIME_DIR"
    (
        echo "$BASHPID" >"$cgroup/cgroup.procs"
        exec unshare --cgroup --mount sh -ec '
            mount -t cgroup2 none /sys/fs/cgroup
            mount -t tmpfs none /run
            mkdir -p /run/systemd/system
            exec /usr/lib/systemd/systemd --user --log-target=console'
    ) >manager.log 2>&1 &
    manager=$!
    trap stop_manager EXIT
    eventually systemctl --user is-active default.target 2>/dev/null
}

stop_manager() {
    stillroom daemon stop >/dev/null
    kill "$manager" && wait "$manager"
    find "$cgroup" -depth -type d -delete
}

unit() { systemctl --user show --value --property "$1" stillroom.service; }
unit_has() { [[ $(unit "$1") == "$2" ]]; }
runs_in_place_of() { unit_has SubState running && [[ $(unit MainPID) != "$1" ]]; }
is_the_units() { answers ".pid == $(unit MainPID)" status; }

scenario() {
    local pid daemon
    systemctl --version | sed -n 1p
    check 'the manager starts' start_manager
    check 'a command starts a daemon of its own' answers .pid status

    check 'init installs the service' answers '.warnings | length == 0' init --yes
    check 'it is enabled' systemctl --user is-enabled stillroom.service
    check 'it has taken over' is_the_units
    check 'service status sees it' answers '.state == "running"' service status

    stillroom daemon stop >/dev/null
    check 'a stop is no failure' eventually unit_has ActiveState inactive
    check 'a start returns' systemctl --user start stillroom.service
    check 'only once the daemon is ready' test -S .local/state/stillroom/stillroom.sock

    pid=$(unit MainPID)
    kill -KILL "$pid"
    check 'the manager restarts it after a kill' eventually unit_has NRestarts 1
    check 'and runs again' eventually runs_in_place_of "$pid"

    stillroom daemon stop >/dev/null
    stillroom status >/dev/null
    check 'a command starts it through the manager' is_the_units

    pid=$(unit MainPID) daemon=$(command -v stillroomd)
    cp "$daemon" "$daemon.new" && mv "$daemon.new" "$daemon"
    stillroom status >/dev/null 2>>warnings.log
    check 'an upgrade replaces the daemon' runs_in_place_of "$pid"
    check "the new one is the unit's too" is_the_units

    pid=$(unit MainPID)
    check 'uninstall runs' answers . uninstall --yes
    check 'the daemon is gone' test ! -e "/proc/$pid"
    check 'so is the unit' test "$(unit LoadState)" = not-found -a ! -e .config/systemd
}

main "$@"
