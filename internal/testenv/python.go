package testenv

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

//go:embed requirements.txt
var requirements string

// The databricks_openai package opens by importing its agent toolkits, whose dependencies are not
// installed. This takes the place of that list of imports; the client's own code is untouched.
const databricksInit = "from databricks_openai.utils.clients import AsyncDatabricksOpenAI, DatabricksOpenAI\n"

// keepBytecode is run at each start of the interpreter. Many containers set PYTHONDONTWRITEBYTECODE, and every
// import of a client would then compile it again, which takes seconds.
const keepBytecode = "import sys; sys.dont_write_bytecode = False\n"

// Python returns an interpreter that can import openai, anthropic, google.genai, mcp, genai_prices and
// databricks_openai's clients. Its environment is built once, in the user's cache.
func Python(tb testing.TB) string {
	tb.Helper()
	base := Program(tb, "python3")
	version := must(exec.Command(base, "--version").Output())(tb)
	dir := installed(tb, "python", string(version)+requirements+databricksInit+keepBytecode, func(dir string) {
		run(tb, exec.Command(base, "-m", "venv", dir))
		list := filepath.Join(dir, "requirements.txt")
		check(tb, os.WriteFile(list, []byte(requirements), 0o600))
		run(tb, pipInstall(dir, "--no-deps", "--requirement", list))
		for _, packages := range must(filepath.Glob(dir + "/lib/*/site-packages"))(tb) {
			check(tb, os.WriteFile(filepath.Join(packages, "databricks_openai", "__init__.py"), []byte(databricksInit), 0o600))
			check(tb, os.WriteFile(filepath.Join(packages, "keep_bytecode.pth"), []byte(keepBytecode), 0o600))
		}
	})
	return pythonIn(dir)
}

func pythonIn(venv string) string { return filepath.Join(venv, "bin", "python") }

func pipInstall(venv string, args ...string) *exec.Cmd {
	return exec.Command(pythonIn(venv), append([]string{"-m", "pip", "install", "--quiet", "--no-compile"}, args...)...)
}
