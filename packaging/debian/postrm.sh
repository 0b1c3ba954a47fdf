#!/bin/sh
# Even a purge keeps the data, its user and the files in /etc/spillway. The ledger is a record of money,
# and those files may hold the only copy of the secret key that opens the database.
set -e

if [ "$1" = purge ]; then
	rm -f /etc/systemd/system/multi-user.target.wants/spillway.service
	rm -rf /var/lib/spillway/.cache # Envoy
	for folder in /etc/spillway /var/lib/spillway; do
		if [ -d "$folder" ] && ! rmdir "$folder" 2>/dev/null; then
			echo "$folder is kept. Delete it yourself if you do not need it."
		fi
	done
fi

if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi
