package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// variables has the name and the meaning of each environment variable that a user may want to set.
var variables = [][2]string{
	{"SPILLWAY_KEY", "Your API key or token, for the commands that call a running gateway. --key overrides it."},
	{"SPILLWAY_ADMIN", "The admin address of the gateway that those commands call. --admin overrides it."},
	{"SPILLWAY_DATABASE", "The gateway's database, in place of --database. It keeps a password off the command line."},
	{countersVariable, "The store in which replicas share their counts, in place of --counters."},
	{"SPILLWAY_SECRET_KEY", "32 or more random characters that encrypt the stored provider keys. " +
		"Without it, 'secret.key' in the data folder does."},
	{"HTTPS_PROXY", "The proxy for calls to 'https' URLs."},
	{"HTTP_PROXY", "The proxy for calls to 'http' URLs."},
	{"NO_PROXY", "The hosts, domains and address ranges that are reached without a proxy."},
	{"SSL_CERT_FILE", "A PEM file with the CAs to trust in place of the system's."},
	{"BROWSER", "The command with which 'spillway login' opens a browser."},
	{"XDG_CACHE_HOME", "On Linux, the folder under which Envoy is installed and the default --grpc socket is kept."},
	{"XDG_CONFIG_HOME", "On Linux, the folder under which 'spillway login' keeps your sign-ins."},
}

// environmentTopic is `spillway help environment`.
func environmentTopic() *cobra.Command {
	lines := []string{"Spillway reads these environment variables, and any that the configuration file names as ${NAME}."}
	for _, v := range variables {
		lines = append(lines, v[0]+"\n    "+v[1])
	}
	return &cobra.Command{
		Use:   "environment",
		Short: "The environment variables that Spillway reads",
		Long:  strings.Join(lines, "\n\n"),
	}
}
