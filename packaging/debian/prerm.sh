#!/bin/sh
# Stops the service before a removal. During an upgrade it serves on, until postinst restarts it.
set -e

if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
	deb-systemd-invoke stop spillway.service
fi
