package envoy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
)

// The ladder needs the priority_group cluster specifier, which Envoy has had since 1.40.
const minMajor, minMinor = 1, 40

// Envoy prints "envoy  version: COMMIT/1.40.2/Clean/RELEASE/BoringSSL".
var versionPattern = regexp.MustCompile(`version: [^/]*/(\d+)\.(\d+)\.`)

// ErrNotInstalled is Locate's error when only an install would give an Envoy.
var ErrNotInstalled = errors.New("no Envoy is installed")

// Find returns the path of an Envoy that Spillway can use: flagPath if it is set, else the one on
// PATH if it is recent enough, else the pinned release, which is installed into the user's cache
// the first time that it is needed.
func Find(ctx context.Context, flagPath string, log *slog.Logger) (string, error) {
	path, err := usersOwn(ctx, flagPath, log)
	if path != "" || err != nil {
		return path, err
	}
	path, err = pinned(ctx, log)
	if err != nil {
		return "", installError(err)
	}
	return path, nil
}

// Locate returns the Envoy that Find would, with the version that it gives when it is run. It installs nothing,
// and returns ErrNotInstalled if Find would try to.
func Locate(ctx context.Context, flagPath string) (path, version string, err error) {
	path, err = usersOwn(ctx, flagPath, slog.New(slog.DiscardHandler))
	if path == "" && err == nil {
		path, err = pinnedIfInstalled(ctx)
	}
	if err != nil {
		return "", "", err
	}
	version, err = checkVersion(ctx, path)
	return path, version, err
}

// usersOwn returns flagPath, or the Envoy on PATH, or "" if the pinned one is needed.
func usersOwn(ctx context.Context, flagPath string, log *slog.Logger) (string, error) {
	if flagPath != "" {
		if _, err := checkVersion(ctx, flagPath); err != nil {
			return "", fmt.Errorf("--envoy: %w", err)
		}
		return flagPath, nil
	}
	if path, err := exec.LookPath("envoy"); err == nil {
		if _, err = checkVersion(ctx, path); err == nil {
			return path, nil
		}
		log.Warn("not using the Envoy on PATH", "reason", err)
	}
	return "", nil
}

func installError(err error) error {
	return fmt.Errorf("installing Envoy %s (or give your own, %d.%d or later, with --envoy): %w",
		pinnedVersion, minMajor, minMinor, err)
}

// checkVersion returns the major and minor version of an Envoy that is recent enough.
func checkVersion(ctx context.Context, path string) (string, error) {
	out, err := exec.CommandContext(ctx, path, "--version").CombinedOutput()
	if err != nil {
		return "", commandError(path+" --version", err, out)
	}
	match := versionPattern.FindStringSubmatch(string(out))
	if match == nil {
		return "", fmt.Errorf("%s is not Envoy: --version printed %.80q", path, bytes.TrimSpace(out))
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	if slices.Compare([]int{major, minor}, []int{minMajor, minMinor}) < 0 {
		return "", fmt.Errorf("%s is Envoy %d.%d, and Spillway needs %d.%d or later", path, major, minor, minMajor, minMinor)
	}
	return match[1] + "." + match[2], nil
}

// commandError adds what a failed command printed, which usually names the cause.
func commandError(command string, err error, output []byte) error {
	output = bytes.TrimSpace(output)
	if len(output) == 0 {
		return fmt.Errorf("%s: %w", command, err)
	}
	return fmt.Errorf("%s: %w:\n%s", command, err, output)
}
