apiVersion: v2
name: spillway
description: A fleet of Spillway gateways behind a load balancer. Each replica supervises its own Envoy.
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0" # for the sleep before a pod stops
