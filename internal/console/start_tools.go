package console

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spillway-gateway/spillway/internal/catalog"
	"github.com/spillway-gateway/spillway/internal/llmapi"
)

// callee is what a snippet calls. Every snippet takes its key from the variable SPILLWAY_KEY.
type callee struct {
	url, name string
	usualAPI  llmapi.API
}

// tool is a client that the console has instructions for. They follow docs/start/clients.md and docs/start/coding-agents.md.
type tool struct {
	key, label string
	// api is the one that it speaks. It is empty for a tool that speaks any.
	api          llmapi.API
	instructions func(callee) []instruction
}

// instruction is a sentence, and the text to copy if there is one.
type instruction struct{ text, snippet string }

var tools = []tool{
	{"curl", "curl", "", curlInstructions},
	{"openai", "OpenAI SDK", llmapi.Chat, openAIInstructions},
	{"anthropic", "Anthropic SDK", llmapi.Messages, anthropicInstructions},
	{"codex", "Codex", llmapi.Responses, codexInstructions},
	{"claude", "Claude Code", llmapi.Messages, claudeCodeInstructions},
	{"gemini", "Gemini CLI", llmapi.Gemini, geminiInstructions},
}

// toolsFor are those whose API the service speaks, or has translated.
func toolsFor(s *catalog.Service) (usable []tool) {
	for _, t := range tools {
		if t.api == "" || s.Serves(t.api) {
			usable = append(usable, t)
		}
	}
	return usable
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text for a POSIX shell, unless the shell would read nothing into it.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// stringLiteral quotes a name or a URL for Python or TOML, which read Go's escapes of such text alike.
func stringLiteral(text string) string { return strconv.Quote(text) }

func curlCommand(c callee) string {
	example := c.usualAPI.Example(c.name)
	lines := []string{
		"curl " + shellWord(c.url+example.Path),
		`-H "Authorization: Bearer $SPILLWAY_KEY" -H 'Content-Type: application/json'`,
	}
	if example.Header != "" {
		lines = append(lines, "-H "+shellWord(example.Header))
	}
	lines = append(lines, "-d "+shellWord(example.Body))
	return strings.Join(lines, " \\\n  ")
}

func curlInstructions(c callee) []instruction {
	return []instruction{{"Run this in the shell that has your key.", curlCommand(c)}}
}

const openAIProgram = `import os
import openai

client = openai.OpenAI(base_url=%s, api_key=os.environ["SPILLWAY_KEY"])
answer = client.chat.completions.create(
    model=%s,
    messages=[{"role": "user", "content": "Hello"}],
)
print(answer.choices[0].message.content)`

func openAIInstructions(c callee) []instruction {
	program := fmt.Sprintf(openAIProgram, stringLiteral(c.url+"/v1"), stringLiteral(c.name))
	return []instruction{
		{"After `pip install openai`, run this with Python.", program},
		{"In another language, or for a program that exists already, set these instead.",
			"export OPENAI_BASE_URL=" + shellWord(c.url+"/v1") + ` OPENAI_API_KEY="$SPILLWAY_KEY"`},
	}
}

const anthropicProgram = `import os
import anthropic

client = anthropic.Anthropic(base_url=%s, api_key=os.environ["SPILLWAY_KEY"])
answer = client.messages.create(
    model=%s,
    max_tokens=256,
    messages=[{"role": "user", "content": "Hello"}],
)
print("".join(block.text for block in answer.content if block.type == "text"))`

func anthropicInstructions(c callee) []instruction {
	program := fmt.Sprintf(anthropicProgram, stringLiteral(c.url), stringLiteral(c.name))
	return []instruction{
		{"After `pip install anthropic`, run this with Python.", program},
		{"In another language, or for a program that exists already, set these instead.",
			"export ANTHROPIC_BASE_URL=" + shellWord(c.url) + ` ANTHROPIC_API_KEY="$SPILLWAY_KEY"`},
	}
}

const codexSettings = `model_provider = "spillway"
web_search = "disabled"

[model_providers.spillway]
name = "Spillway"
base_url = %s
env_key = "SPILLWAY_KEY"`

func codexInstructions(c callee) []instruction {
	return []instruction{
		{"Put this in `~/.codex/config.toml`, with its first two lines above any table.",
			fmt.Sprintf(codexSettings, stringLiteral(c.url+"/v1"))},
		{"Then start it in the shell that has your key.", agentCommand("codex", c)},
		aliasAdvice("gpt-*"),
	}
}

func claudeCodeInstructions(c callee) []instruction {
	variables := "export ANTHROPIC_BASE_URL=" + shellWord(c.url) + ` ANTHROPIC_AUTH_TOKEN="$SPILLWAY_KEY"`
	return []instruction{
		{"Run this in the shell that has your key.", variables + "\n" + agentCommand("claude", c)},
		aliasAdvice("claude-*"),
	}
}

func geminiInstructions(c callee) []instruction {
	variables := "export GOOGLE_GEMINI_BASE_URL=" + shellWord(c.url) + ` GEMINI_API_KEY="$SPILLWAY_KEY"`
	return []instruction{
		{"Put this in `~/.gemini/settings.json`.", `{"security": {"auth": {"selectedType": "gemini-api-key"}}}`},
		{"Then run this in the shell that has your key.", variables + "\n" + agentCommand("gemini", c)},
		aliasAdvice("gemini-*"),
	}
}

// agentCommand joins the name to its flag, so that a name that starts with a hyphen is no flag itself.
func agentCommand(program string, c callee) string { return program + " --model=" + shellWord(c.name) }

func aliasAdvice(pattern string) instruction {
	return instruction{text: "An agent may also ask for its vendor's models by name. " +
		"A service takes those calls if it has the alias `" + pattern + "`."}
}
