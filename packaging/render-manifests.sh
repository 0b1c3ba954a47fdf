#!/bin/bash
# Renders the chart, with its default values, as config.yaml and edge.yaml in the folder given.
set -euo pipefail
folder=$1
chart=$(dirname "$0")/helm

# render TEMPLATE... leaves out the comments in which Helm names each template, and its spaces at line ends.
render() {
	echo "# Rendered from packaging/helm by \`make manifests\`. See docs/guides/deploy.md."
	for template in "$@"; do
		helm template spillway "$chart" --kube-version 1.30.0 --set image=registry.example.com/spillway:1 \
			--show-only "templates/$template"
	done | sed -e '/^# Source: /d' -e 's/ *$//'
}

{
	echo '# The configuration of edge.yaml and sidecar.yaml.'
	render configmap.yaml
} >"$folder/config.yaml"

{
	echo '# A fleet behind a load balancer, with TLS. Each replica supervises its own Envoy.'
	echo '# It needs config.yaml and the Secrets spillway and spillway-tls.'
	render statefulset.yaml services.yaml networkpolicy.yaml poddisruptionbudget.yaml
} >"$folder/edge.yaml"
