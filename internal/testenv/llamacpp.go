package testenv

import (
	_ "embed"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	llamaCppPackage = "llama.cpp=9222=cpu*"
	smallModel      = "HuggingFaceTB/SmolLM2-135M-Instruct"
	smallModelAt    = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
	// converterPackages are what fetch_model.py imports.
	converterPackages = "gguf==0.19.0 huggingface-hub==2.9.0 numpy==2.4.6 safetensors==0.8.0"
)

//go:embed fetch_model.py
var fetchModel string

// LlamaCpp starts llama.cpp's server with a small chat model. It answers one call at a time, on one thread.
// The program and the model are installed once, in the user's cache.
func LlamaCpp(tb testing.TB) *Server {
	tb.Helper()
	program, model := fromConda(tb, "llama-server", llamaCppPackage), smallModelFile(tb)
	s := newServer(tb, "http")
	s.command = []string{
		program, "--model", model, "--host", "127.0.0.1", "--port", s.port, "--offline",
		"--threads", "1", "--parallel", "1", "--ctx-size", "512", "--no-warmup",
	}
	// It listens while it is still loading the model.
	s.ready = func() bool {
		resp, err := http.Get(s.URL + "/health")
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	}
	s.Start()
	return s
}

func smallModelFile(tb testing.TB) string {
	tb.Helper()
	const file = "model.gguf"
	dir := installed(tb, "model", smallModel+smallModelAt+converterPackages+fetchModel, func(dir string) {
		venv := tb.TempDir()
		run(tb, exec.Command(Program(tb, "python3"), "-m", "venv", venv))
		need(tb, pipInstall(venv, strings.Fields(converterPackages)...))
		check(tb, os.Mkdir(dir, 0o700))
		fetch := exec.Command(pythonIn(venv), "-", smallModel, smallModelAt, filepath.Join(dir, file))
		fetch.Stdin, fetch.Env = strings.NewReader(fetchModel), append(os.Environ(), "HF_HUB_DISABLE_TELEMETRY=1")
		need(tb, fetch)
	})
	return filepath.Join(dir, file)
}
