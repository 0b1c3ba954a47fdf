// Package packaging holds the Debian package's files, the Helm chart, and the chart's tests. It has no code.
// The commands in these files are run by the tests in integration/.
package packaging
