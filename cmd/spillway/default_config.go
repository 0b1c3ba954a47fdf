package main

import (
	"errors"
	"io/fs"
	"os"
)

// defaultConfig is the file that init writes, and that other commands read unless they are given another.
const defaultConfig = "spillway.yaml"

var errNoDefaultConfig = errors.New("there is no " + defaultConfig + " in this folder; write one with `spillway init`")

func hasDefaultConfig() bool {
	_, err := os.Stat(defaultConfig)
	return !errors.Is(err, fs.ErrNotExist)
}
