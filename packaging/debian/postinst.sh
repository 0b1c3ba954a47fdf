#!/bin/sh
# Makes the service's user and folders. The service is not enabled, since it has no configuration yet.
set -e
[ "$1" = configure ] || exit 0
previous_version=$2

if ! getent passwd spillway >/dev/null; then
	adduser --quiet --system --group --home /var/lib/spillway --no-create-home spillway
fi
# A folder that exists keeps the owner and the mode that it was given.
[ -d /etc/spillway ] || install -d -o root -g spillway -m 0750 /etc/spillway
[ -d /var/lib/spillway ] || install -d -o spillway -g spillway -m 0700 /var/lib/spillway

if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	if [ -n "$previous_version" ]; then
		# The package is installed even if the service fails, and systemctl says why it did.
		deb-systemd-invoke try-restart spillway.service || true
	fi
fi

if [ ! -e /etc/spillway/spillway.yaml ]; then
	cat <<-END
		Spillway's service needs a configuration before it can start:
		  sudo spillway init /etc/spillway/spillway.yaml
		  sudoedit /etc/spillway/spillway.env    # the provider's key, as NAME=VALUE
		  sudo systemctl enable --now spillway
	END
fi
