package testenv

import (
	"runtime/debug"
	"slices"
	"testing"
)

// Bulk marks a test that checks a calculation on much data. The race detector would make it about 15 times
// slower, so a build with the detector leaves it out, and `make race` then runs it in an ordinary build.
// Any goroutines in the code under test need a test of their own, without this mark.
func Bulk(tb testing.TB) {
	tb.Helper()
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		tb.Skip("this runs without the race detector")
	}
}
