#!/bin/bash
# Installs the Debian package given, runs the service's command against a simulated model, and purges the package.
# Run it as root on a machine that has no Spillway. It does not need systemd to be running.
set -euo pipefail
package=$(realpath "$1")
unit=/usr/lib/systemd/system/spillway.service
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

if [[ -e /usr/bin/spillway || -e /etc/spillway || -e /var/lib/spillway ]] || getent passwd spillway >/dev/null; then
	fail 'this machine has a Spillway, whose data this test would delete'
fi
[[ $EUID == 0 ]] || fail 'run this as root'

scratch=$(mktemp -d)
cd "$scratch"
clean_up() {
	jobs -pr | xargs -r kill
	wait
	dpkg --purge spillway &>/dev/null
	rm -rf /etc/spillway /var/lib/spillway "$scratch"
	userdel spillway
}
trap clean_up EXIT

# await LOG PATTERN waits for the latest job to log something, and prints the first match.
await() {
	until grep -soPm1 "$2" "$1"; do
		kill -0 $! 2>/dev/null || fail "$(cat "$1")"
		sleep 0.2
	done
}

# start_service does systemd's part, without the unit's sandbox. It sets clients and admin to the addresses.
start_service() {
	local command
	command=$(sed -n 's/^ExecStart=//p' $unit)
	: >service.log
	env -i --chdir=/ PATH="$PATH" HOME=~spillway SPILLWAY_FLAGS='--listen=127.0.0.1:0 --admin=127.0.0.1:0' \
		setpriv --reuid=spillway --regid=spillway --init-groups --no-new-privs sh -c "exec $command" &>service.log &
	service=$!
	clients=$(await service.log 'Clients +\K\S+')
	admin=$(await service.log 'Admin +\K\S+')
}

stop_service() {
	kill "$service"
	wait "$service" || fail "$(cat service.log)"
}

dpkg --install "$package"
[[ $(spillway --version) == "spillway version $(dpkg-deb --field "$package" Version | tr '~' -)" ]] ||
	fail "the package's version is not that of the binary"
[[ $(systemctl is-enabled spillway) == disabled ]] || fail 'the service is enabled without a configuration'
systemd-analyze verify --man=no $unit

spillway simulate --listen=127.0.0.1:0 &>model.log &
model=$(await model.log 'http://\S+')
SPILLWAY_KEY=$(spillway init /etc/spillway/spillway.yaml --url="$model" --model=toy --quiet)
export SPILLWAY_KEY

start_service
curl --silent --show-error --fail --output /dev/null "$clients/v1/chat/completions" \
	--header "Authorization: Bearer $SPILLWAY_KEY" --data '{"model": "chat", "messages": [{"role": "user", "content": "Hello"}]}'
stop_service

dpkg --purge spillway
[[ ! -e /usr/bin/spillway && ! -e /var/lib/spillway/.cache ]] || fail 'the purge left a program behind'
dpkg --install "$package"
start_service
spillway usage calls --admin="$admin" | tee calls.log
grep -q chat calls.log || fail 'the ledger did not outlast the purge'
stop_service
echo PASS
